//! Which folders name a class.

use crate::samples::assert_warns;
use crate::sandbox::Sandbox;

#[test]
fn the_folder_of_a_split_is_no_part_of_a_class() {
    let layouts =
        [&["train", "test"][..], &["train/train", "test", "extra"], &["seg_train/seg_train", "seg_test/seg_test"]];
    for splits in layouts {
        let sandbox = Sandbox::new();
        splits.iter().for_each(|split| sandbox.glyphs(&format!("shop/{split}"), 0, 4, 2));
        assert_eq!(sandbox.json("inspect shop")["classes"], 4, "{splits:?}");
    }
}

#[test]
fn folders_that_repeat_under_many_parents_need_a_depth() {
    let sandbox = Sandbox::new();
    sandbox.glyphs("one", 0, 1, 1);
    let image = sandbox.files().into_values().next().unwrap();
    for person in ["ann", "bo", "cy"] {
        ["front", "side"].into_iter().for_each(|view| sandbox.write(&format!("people/{person}/{view}/1.png"), &image));
    }
    ["cat", "dog"].into_iter().for_each(|class| sandbox.write(&format!("pets/{class}/images/1.png"), &image));
    assert_eq!(sandbox.json("inspect pets")["classes"], 2);
    sandbox.fails("train people --out model.safetensors", 1, &["--class-depth"]);
    assert_warns(&sandbox, "inspect people", &["--class-depth"]);
    for (depth, classes) in [("1", 3), ("all", 6), ("last", 2)] {
        assert_eq!(sandbox.json(&format!("inspect people --class-depth {depth}"))["classes"], classes);
    }
}
