//! The shipped recipes, on stand-ins for their data sets. The binary accepts their flags, and then refuses the data.

use std::fs;

use crate::checkout::{Checkout, Outcome, assert_mentions, exits_with};

/// As many classes as any recipe names.
const CLASSES: usize = 964;

fn write_empty_images(checkout: &Checkout, folder: &str) {
    (0..CLASSES).for_each(|class| checkout.write(&format!("{folder}/{class}/empty.png"), ""));
}

/// A checkout with this recipe, whose data set has these parts, each a folder of empty images. No address is given.
fn with_stand_ins(recipe: &str, parts: &[&str]) -> (Checkout, toml::Table) {
    let checkout = Checkout::new();
    let text = fs::read_to_string(format!("{}/recipes/{recipe}.toml", env!("CARGO_MANIFEST_DIR"))).unwrap();
    checkout.write(&format!("xtask/recipes/{recipe}.toml"), &text);
    let recipe: toml::Table = text.parse().unwrap();
    let dataset = recipe["dataset"].as_str().unwrap();
    let mut manifest = "title = 'Stand-ins'\ncredit = 'the tests'\nlicence = 'MIT'\n".to_owned();
    for part in parts {
        manifest += &format!("[[part]]\nname = '{part}'\npath = '{part}'\nurl = ''\nsha256 = ''\n");
        manifest += &format!("structure = {{ kind = 'images', images = {CLASSES}, classes = {CLASSES} }}\n");
        write_empty_images(&checkout, &format!("datasets/cache/{dataset}/{part}"));
    }
    checkout.write(&format!("datasets/{dataset}.toml"), manifest);
    (checkout, recipe)
}

/// A flag that the binary does not know would end it with the status 2.
#[track_caller]
fn refused_for_its_data(checkout: &Checkout, arguments: &str) -> Outcome {
    let outcome = exits_with(1, &mut checkout.reproduce(arguments));
    assert!(outcome.stderr.contains(": 1); see its message above"), "{}", outcome.stderr);
    outcome
}

#[test]
fn the_binary_accepts_the_flags_of_every_call_of_every_transfer() {
    for (name, parts, source) in [
        ("cifar100", &["images"][..], ""),
        ("omniglot", &["background", "evaluation"], ""),
        ("regimes", &["background"], ""),
        ("lfw", &["images", "pairs"], "--source faces"),
    ] {
        let (checkout, recipe) = with_stand_ins(name, parts);
        write_empty_images(&checkout, "faces");
        for (profile, calls) in recipe["profile"].as_table().unwrap() {
            for call in calls["transfer"].as_array().unwrap().iter().map(|call| call["folder"].as_str().unwrap()) {
                let outcome =
                    refused_for_its_data(&checkout, &format!("{name} --profile {profile} --only {call} {source}"));
                assert_mentions(outcome.calls()[0], &["--report-images"]);
            }
        }
    }
}

#[test]
fn without_a_source_each_profile_of_lfw_takes_the_folder_that_suits_it() {
    let (checkout, _) = with_stand_ins("lfw", &["images", "pairs"]);
    let refusal = |arguments| exits_with(1, &mut checkout.reproduce(arguments)).stderr;
    assert_mentions(&refusal("lfw"), &["fiw or casia-webface", "--source PATH"]);
    assert_mentions(&refusal("lfw --source nowhere"), &["nowhere does not exist"]);

    write_empty_images(&checkout, "datasets/cache/fiw");
    write_empty_images(&checkout, "datasets/cache/casia-webface");
    for (profile, source) in [("cpu", "fiw"), ("paper", "casia-webface")] {
        let outcome = refused_for_its_data(&checkout, &format!("lfw --profile {profile}"));
        let data = "--target datasets/cache/lfw/images --pairs datasets/cache/lfw/pairs";
        assert_mentions(&outcome.calls()[0].replace('\\', "/").replace('\'', ""), &[&format!("cache/{source} {data}")]);
    }
}

/// The real manifest's parts, on loopback addresses, as files whose lines are their own numbers.
#[test]
fn lmnn_cuts_its_tables_where_the_recipe_says_and_stops_at_once_without_them() {
    let checkout = Checkout::new();
    checkout.write("xtask/recipes/lmnn.toml", include_str!("../../recipes/lmnn.toml").replace("\"uci\"", "\"toy\""));
    let manifest =
        include_str!("../../../datasets/uci.toml").replace("https://archive.ics.uci.edu", "http://127.0.0.1:9");
    for part in manifest.parse::<toml::Table>().unwrap()["part"].as_array().unwrap() {
        let lines = 1..=part["structure"]["lines"].as_integer().unwrap();
        let text: String = lines.map(|line| format!("{line}\n")).collect();
        checkout.write(&format!("datasets/cache/toy/{}", part["path"].as_str().unwrap()), text);
    }
    checkout.write("datasets/toy.toml", manifest);
    refused_for_its_data(&checkout, "lmnn");
    for (file, first, count) in [("vowel-train", 1, 528), ("letter-train", 1, 16_000), ("letter-test", 16_001, 4000)] {
        let expected: String = (first..first + count).map(|line| format!("{line}\n")).collect();
        assert_eq!(checkout.read(&format!("results/lmnn/data/{file}.data")), expected);
    }

    assert_mentions(&exits_with(2, &mut checkout.reproduce("lmnn --profile paper")).stderr, &["--profile"]);
    fs::remove_file(checkout.path("datasets/cache/toy/iris.data")).unwrap();
    let outcome = exits_with(1, &mut checkout.reproduce("lmnn"));
    assert_mentions(&outcome.stderr, &["iris.data", "cargo xtask fetch"]);
    assert!(outcome.calls().is_empty());
}

#[test]
fn the_binary_runs_every_method_of_lmnn_small() {
    let checkout = Checkout::new();
    let recipe = include_str!("../../recipes/lmnn-small.toml");
    checkout.write("xtask/recipes/lmnn-small.toml", recipe.replace("folds = 5, repeats = 4", "folds = 2, repeats = 1"));
    checkout.write("datasets/samples/wine.csv", include_str!("../../../datasets/samples/wine.csv"));
    let outcome = exits_with(0, &mut checkout.reproduce("lmnn-small"));
    assert_mentions(&outcome.stdout, &["| wine ", "| balance-scale ", " mixture |"]);
}

#[test]
fn grocery_keeps_every_second_product_unseen_and_the_binary_accepts_its_flags() {
    let checkout = Checkout::new();
    let recipe = include_str!("../../recipes/grocery.toml");
    // The models are folders that hold none, so nothing is downloaded.
    checkout.write(
        "xtask/recipes/grocery.toml",
        recipe.replace("hf:timm/resnet18.a1_in1k", "xtask").replace("hf:facebook/dinov2-small", "xtask"),
    );
    assert_mentions(
        &exits_with(1, &mut checkout.reproduce("grocery")).stderr,
        &["--source PATH", "GroceryStoreDataset"],
    );
    for file in ["train/a/x/1", "train/a/y/1", "train/b, c/1", "train/d/1", "test/a/x/2", "test/a/y/2", "test/e/2"] {
        checkout.write(&format!("datasets/cache/grocery/{file}.jpg"), "");
    }
    for arguments in ["--only heads", "--only contrastive", "--only triplet", "--profile best"] {
        assert_mentions(
            &refused_for_its_data(&checkout, &format!("grocery {arguments}")).stderr,
            &["has no config.json"],
        );
    }
    let ends = |file: &str| {
        let table = checkout.read(&format!("results/grocery-cpu/{file}.csv"));
        Vec::from_iter(table.lines().skip(1).map(|line| line.rsplit_once("grocery/").unwrap().1.to_owned()))
    };
    assert_eq!(ends("seen"), ["train/a/x/1.jpg,a_x", "train/b, c/1.jpg\",\"b, c\""]);
    assert_eq!(ends("unseen"), ["train/a/y/1.jpg,a_y", "train/d/1.jpg,d", "test/a/y/2.jpg,a_y"]);
}
