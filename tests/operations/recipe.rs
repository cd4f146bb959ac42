//! The recipes of the manual, so that a test runs the very text that a DBA would copy.

use std::path::Path;

/// The fenced `text` blocks under one heading of a page in `docs`.
#[track_caller]
pub fn recipe<const BLOCKS: usize>(page: &str, heading: &str) -> [String; BLOCKS] {
    let path = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("docs")
        .join(page);
    let text = std::fs::read_to_string(path).unwrap();
    let (_, section) = text.split_once(&format!("# {heading}\n")).expect(heading);
    let section = section.split("\n#").next().unwrap();

    let blocks = section.split("```text\n").skip(1);
    let blocks = blocks.map(|block| block.split("```").next().unwrap().to_owned());
    Vec::from_iter(blocks)
        .try_into()
        .expect("another number of blocks")
}
