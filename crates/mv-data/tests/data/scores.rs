use mv_data::{ScoreList, read_scores};

use crate::support::{assert_refused, put, warned};

fn read(content: &str) -> mv_data::Result<ScoreList> {
    let folder = tempfile::tempdir().unwrap();
    read_scores(put(folder.path(), "scores", content))
}

#[test]
fn every_form_reads_alike() {
    for content in [
        "1.5 target\n-0.25 nontarget\n1 nontarget\n",
        "1,5 target\n-0,25 nontarget\n1 nontarget\n",
        "target 1.5\nnontarget -0.25\nnontarget 1\n",
        "p q 1.5 target\nq r -2.5e-1 nontarget\np r 1 nontarget",
        "0 1 1.5 1\n0 2 -0.25 0\n1 2 1 0\n",
        "1 p q 1.5\n0 q r -0.25\n0 p r 1\n",
        "score,label\n1.5,1\n-0.25,0\n1,0\n",
        "score,target\n1.5,1\n-0.25,0\nscore,target\n1,0\n",
        ",Label,id1,id2,Score\n0,True,p,q,1.5\n1,False,q,r,-0.25\n2,False,p,r,1\n",
        "\u{feff}System A;\r\n\r\nscore;label;\r\n1,5;1;\r\n;;\r\n\u{2212}0,25;0;\r\n\"1\";0;\r\n",
        "# label score\n1.000000e+00 1.5e+00\n0.000000e+00 -2.5e-01\n0.000000e+00 1.0e+00\n",
        "\"score\" \"label\"\n\"1\" 1.5 TRUE\n\"2\" -0.25 FALSE\n\"3\" 1 FALSE\n",
    ] {
        let list = read(content).unwrap_or_else(|error| panic!("{content}: {error}"));
        assert_eq!(warned(|observer| list.report_to(observer)), [""; 0], "{content}");
        assert_eq!((list.scores, list.same), (vec![1.5, -0.25, 1.0], vec![true, false, false]), "{content}");
    }
}

#[test]
fn a_faulty_row_is_reported_even_when_it_is_the_first() {
    for (row, phrase) in [
        ("nan target", "`nan`"),
        ("-inf 0", "not a finite number"),
        ("#DIV/0! 1", "`#DIV/0!`"),
        ("0.5 targte", "`targte`"),
        ("0.5", "no label"),
        ("0.5 1 1", "3 cells"),
    ] {
        let good = "0.75 target\n0.25 nontarget\n0.1 nontarget\n";
        assert_refused(read(&format!("{row}\n{good}")), &["line 1", phrase]);
        assert_refused(read(&format!("{good}{row}\n")), &["line 4", phrase]);
    }
}

#[test]
fn what_is_ambiguous_is_refused() {
    assert_refused(read("id1,id2,score\np,q,0.5\nq,r,0.25\n"), &["no column says", "`label`"]);
    assert_refused(read("3 4 target\n5 6 nontarget\n"), &["no column holds scores"]);
    assert_refused(read("0.5 0.7 1\n0.1 0.2 0\n"), &["more than one column"]);
    assert_refused(read("score,score,label\n0.5,0.7,1\n"), &["line 1", "more than one column `score`"]);
    assert_refused(read("distance,label\n0.5,1\n2.5,0\n"), &["distances", "negate"]);
    assert_refused(read("score,label\n0,5,1\n0,25,0\n"), &["line 2 has 3 cells"]);
    assert_refused(read("score,label\n"), &["no scores"]);
}
