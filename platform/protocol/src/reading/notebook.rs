//! A Jupyter notebook as the Python program of its code cells. Its outputs stay on the machine.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

#[derive(Deserialize)]
struct Notebook<'a> {
    #[serde(borrow)]
    cells: Vec<Cell<'a>>,
    #[serde(default)]
    metadata: Value,
}

#[derive(Deserialize)]
struct Cell<'a> {
    cell_type: CellType,
    /// One text, or a list of its lines.
    #[serde(borrow)]
    source: &'a RawValue,
}

#[derive(PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum CellType {
    Code,
    Markdown,
    Raw,
}

/// Each line of code is on the line that it has in `json`, where that has one for each, as Jupyter
/// writes it. None for a notebook in another language.
pub fn program(json: &str) -> serde_json::Result<Option<String>> {
    let Notebook { cells, metadata } = serde_json::from_str(json)?;
    let language = metadata["language_info"]["name"].as_str();
    let language = language.or(metadata["kernelspec"]["language"].as_str());
    if language.is_some_and(|it| !it.starts_with("python")) {
        return Ok(None);
    }
    let (mut program, mut lines) = (String::new(), 0);
    let (mut read, mut line) = (0, 0);
    for cell in cells.iter().filter(|cell| cell.cell_type == CellType::Code) {
        let parts = serde_json::from_str::<Vec<&RawValue>>(cell.source.get());
        let mut is_python = true;
        for part in parts.unwrap_or_else(|_| vec![cell.source]) {
            let at = part.get().as_ptr().addr() - json.as_ptr().addr();
            line += json[read..at].matches('\n').count();
            read = at;
            program.extend((lines..line).map(|_| '\n'));
            lines = lines.max(line);
            for code in serde_json::from_str::<String>(part.get())?.lines() {
                let statement = code.trim_start();
                is_python &= !statement.starts_with("%%") || statement.starts_with("%%time");
                // IPython's own commands. One may be all of a block.
                match statement.starts_with(['%', '!']) {
                    _ if !is_python => {}
                    true => program += &format!("{}pass", &code[..code.len() - statement.len()]),
                    false => program += &code.replace('\0', " "),
                }
                program.push('\n');
                lines += 1;
            }
        }
    }
    Ok(Some(program))
}
