use mv_data::{JoinedPairs, PairList, read_pairs};

use crate::support::{assert_refused, put, warned};

const FOLDED: &str = "Ada 1 2\nBob 1 12\nAda 1 Bob 1\nAda 2 Cy 3\nBob 12 1\nAda 2 1\nCy 3 Bob 1\nBob 12 Ada 1\n";
const FACES: [&str; 5] =
    ["Cy/Cy_0003.jpg", "Ada/Ada_0001.jpg", "Ada/Ada_0002.JPG", "Bob/Bob_0001.jpg", "Bob/Bob_0012.png"];

fn read(content: impl AsRef<[u8]>) -> mv_data::Result<PairList> {
    let folder = tempfile::tempdir().unwrap();
    read_pairs(put(folder.path(), "pairs", content))
}

fn warnings(content: impl AsRef<[u8]>) -> Vec<String> {
    warned(|observer| read(content).unwrap().report_to(observer))
}

fn join(content: impl AsRef<[u8]>, ids: &[&str], skip_missing: bool) -> mv_data::Result<JoinedPairs> {
    read(content)?.join(&Vec::from_iter(ids.iter().map(|&id| id.to_owned())), skip_missing)
}

#[test]
fn lfw_files_give_the_same_pairs_and_folds_with_any_header() {
    let indexed: String = FOLDED.lines().enumerate().map(|(row, line)| format!("{row},{line}.0\n")).collect();
    for content in [
        format!("2\t2\n{}", FOLDED.replace(' ', "\t")),
        format!("name,imagenum1,imagenum2,\n{}", FOLDED.replace(' ', ",").replace('\n', ",\r\n")),
        format!(",name,imagenum1,imagenum2,Unnamed: 3\n{}", indexed.replace(' ', ",")),
        FOLDED.into(),
    ] {
        let pairs = join(&content, &FACES, false).unwrap();
        assert_eq!(pairs.rows, [(1, 2), (3, 4), (1, 3), (2, 0), (4, 3), (2, 1), (0, 3), (4, 1)], "{content}");
        assert_eq!(pairs.same.unwrap(), [true, true, false, false, true, true, false, false]);
        assert_eq!(pairs.folds.unwrap(), [0, 0, 0, 0, 1, 1, 1, 1]);
        assert_eq!(read(&content).unwrap().ids_of(1), ("Bob_0001", "Bob_0012"));
        assert!(warnings(&content).is_empty());
    }
}

#[test]
fn development_and_shuffled_lists_have_no_folds() {
    assert_eq!(join("1\nAda 1 2\nAda 1 Bob 1\n", &FACES, false).unwrap().folds, None);
    let shuffled = format!("{FOLDED}Ada 1 2\n");
    assert_eq!(join(&shuffled, &FACES, false).unwrap().folds, None);
    assert!(warnings(&shuffled)[0].contains("no folds"));
}

#[test]
fn every_labelled_form_reads_alike() {
    for content in [
        "p q target\nq r nontarget\np r nontarget",
        "p q\ttarget\nq r\tnontarget\np r\tnontarget",
        "1 p q\n0 q r\n0 p r\n",
        "p,q,1\nq,r,0\np,r,0\n",
        "p,q,1E+00\nq,r,0E+00\np,r,0.0\n",
        "p, q, 1\nq, r, -1\np, r, -1\n",
        "id1,id2,same\np,q,True\nq,r,False\nid1,id2,same\np,r,False\n",
        "a,b,same\np,q,1\nq,r,0\np,r,0\n",
        "enrol test target\np q target\nq r nontarget\np r nontarget",
        "\u{feff}My trials;;\r\n\r\nLabel;Image 2;Image 1;Note\r\n1,0;q;p;x\r\n;;\r\n# checked\r\n0,0;r;q\r\n0,0;\"r\";p;\r\n",
        ",id1,id2,same\n0,p,q,1\n1,q,r,0\n2,p,r,0\n",
    ] {
        let pairs = join(content, &["p", "q", "r"], false).unwrap();
        assert_eq!(pairs.rows, [(0, 1), (1, 2), (0, 2)], "{content}");
        assert_eq!((pairs.same, pairs.folds), (Some(vec![true, false, false]), None), "{content}");
        assert_eq!(warnings(content), [""; 0], "{content}");
    }
}

#[test]
fn ids_may_look_like_labels_or_headers() {
    let rows = |content: &str, ids: &[&str]| join(content, ids, false).unwrap().rows;
    assert_eq!(rows("0,1,1\n0,2,0\n1,2,0\n", &["0", "1", "2"]), [(0, 1), (0, 2), (1, 2)]);
    assert_eq!(rows("1 2 0\n0 1 2\n1 0 2\n", &["0", "1", "2"]), [(2, 0), (1, 2), (0, 2)]);
    assert_eq!(rows("img 1,img 0\nimg 0,img 1\n", &["img 0", "img 1"]), [(1, 0), (0, 1)]);
    assert_eq!(rows("img1,img2\nimg2,img3\n", &["img1", "img2", "img3"]), [(0, 1), (1, 2)]);
    assert!(warnings("img1,img2\nimg3,img4\n")[0].contains("line 1 was read as a header"));
    assert!(warnings("s,t,ture\nq,r,true\np,r,false\n")[0].contains("skipped"));
    assert_eq!(join("id1,id2\np,q\n", &["p", "q"], false).unwrap().same, None);
}

#[test]
fn a_fold_column_is_numbered_from_zero() {
    let pairs = join("fold,id1,id2,same\n10,p,q,1\n2,q,p,0\n10,p,p,1\n", &["p", "q"], false).unwrap();
    assert_eq!(pairs.folds.unwrap(), [1, 0, 1]);
}

#[test]
fn faulty_lines_are_named() {
    assert_refused(read(format!("2 3\n{FOLDED}")), &["promises 12 pairs", "has 8"]);
    assert_refused(read(format!("4 1\n{FOLDED}")), &["fold 1"]);
    assert_refused(read(format!("{FOLDED}Ada 1\n")), &["line 9", "name n1 n2"]);
    assert_refused(read("p,q,1\nq,r,0\np,r,maybe\n"), &["line 3", "`maybe`"]);
    assert_refused(read("p,q,1\nq,r,0\np,r\nr,r,1\n"), &["line 3 has no label"]);
    assert_refused(read("p,q,1\nq,r,0\np,r,-1\n"), &["line 3", "both 0 and -1"]);
    assert_refused(read("p,q\nq,r,s\n,r\n"), &["line 2 has 3 cells"]);
    assert_refused(read("1 5 0\n0 7 1\n"), &["could each be the label", "header"]);
    assert_refused(read("p q 0.5\nq r 0.25\n"), &["is not a pair"]);
    assert_refused(read("id1,id2\n"), &["no pairs"]);
    assert_refused(read("# nothing\n"), &["no rows"]);
}

#[test]
fn folders_and_extensions_may_be_absent_but_never_differ() {
    let ids = ["a/1.jpg", "b/1.jpg", "b/2.jpg", "3", "Zoe\u{301}.png"];
    let pairs = join("a/1,2\n.\\b\\1.JPG,/data/a/1.jpg\n3.wav,Zo\u{e9}\n", &ids, false).unwrap();
    assert_eq!(pairs.rows, [(0, 2), (1, 0), (3, 4)]);
    assert_refused(join("a/2.jpg,b/2.png\n3,3\n", &ids, false), &["2 ids are missing"]);
    assert_refused(join("1.jpg,2\n", &ids, true), &["`1.jpg` fits 2 rows", "`a/1.jpg`, `b/1.jpg`"]);
    assert_refused(join("x/3,y/3\n", &ids, true), &["`x/3` and `y/3` both fit"]);
    assert_refused(join("p,q\n", &["p", "q", "p"], true), &["`p` fits 2 rows"]);
}

#[test]
fn missing_ids_are_counted_and_skipping_them_keeps_the_folds() {
    let phrases = ["1 id is missing", "2 of its 8 pairs", "`Cy_0003`", "leave those pairs out [skip_missing]"];
    assert_refused(join(FOLDED, &FACES[1..], false), &phrases);
    let pairs = join(FOLDED, &FACES[1..], true).unwrap();
    assert_eq!((pairs.kept, pairs.skipped), (vec![0, 1, 2, 4, 5, 7], 2));
    assert_eq!(pairs.folds.unwrap(), [0, 0, 0, 1, 1, 1]);
    assert_eq!(pairs.same.unwrap(), [true, true, false, true, true, false]);
    assert_refused(join(FOLDED, &["0"], true), &["5 ids are missing", "look like `0`", "no pair"]);
}

#[test]
fn a_first_pair_with_a_faulty_label_is_no_title() {
    for first in ["a,b,NaN", "a,b,", "a,z,about 1"] {
        assert_refused(read(format!("{first}\na,c,1\nb,c,0\nc,d,0\n")), &["line 1", "label"]);
    }
    assert_eq!(read("0,1,2\n0,5,1\n1,6,0\n7,8,0\n9,5,0\n").unwrap().len(), 4);
}

#[test]
fn a_list_of_several_blocks_is_joined_in_order() {
    let pair = |line: usize| (line % 7, line % 5);
    let lines = (0..70_000).map(pair).map(|(a, b)| format!("s{a}.wav,s{b}\n"));
    let joined = join(String::from_iter(lines), &["s0", "s1", "s2", "s3", "s4", "s5"], true).unwrap();
    assert!(joined.kept.iter().copied().eq((0..70_000).filter(|line| line % 7 != 6)));
    assert!(joined.rows.into_iter().eq(joined.kept.into_iter().map(pair)));
}
