use serde_json::json;

use crate::sandbox::Sandbox;

#[test]
fn draw_writes_three_figures_of_three_geometries() {
    let sandbox = Sandbox::new();
    let files = ["balls", "bisectors", "voronoi"].map(|name| format!("figures/{name}.svg"));
    assert_eq!(sandbox.json("draw --out figures/"), json!({ "files": files }));
    for (file, balls_per_panel) in files.iter().zip([9, 6, 11]) {
        let svg = std::fs::read_to_string(sandbox.path(file)).unwrap();
        assert!([">Flat<", ">Elliptic<", ">Hyperbolic<"].iter().all(|name| svg.contains(name)) && !svg.contains("NaN"));
        // The hyperbolic domain adds its clip and its outline.
        assert_eq!(svg.matches("<ellipse").count(), 3 * balls_per_panel + 2, "{file}");
    }
}

#[test]
fn draw_writes_nothing_unless_it_can_write_everything() {
    let sandbox = Sandbox::new();
    sandbox.write("figures/voronoi.svg/notes.txt", "mine");
    sandbox.fails("draw --out figures", 1, &["voronoi.svg", "folder"]);
}
