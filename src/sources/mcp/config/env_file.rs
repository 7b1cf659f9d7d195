//! An `envFile`, read as editors read it: unlike in a shell, `$` and spaces are part of a value.

use std::path::Path;

use protoagent_generator::internal::read_text;

pub(super) fn read(path: &Path) -> Result<Vec<(String, String)>, String> {
    let text =
        read_text(path).map_err(|fault| format!("its envFile is unusable: {}", fault.message()))?;
    let text = text.replace("\r\n", "\n");
    let (mut variables, mut rest) = (Vec::new(), text.trim_start());
    while !rest.is_empty() {
        if rest.starts_with('#') {
            rest = split_line(rest).1;
        } else {
            // The line isn't quoted, since it may hold a secret.
            let line = || text[..text.len() - rest.len()].matches('\n').count() + 1;
            let (name, value, after) = assignment(rest)
                .ok_or_else(|| format!("{}:{} is not NAME=value", path.display(), line()))?;
            variables.push((name.to_owned(), value));
            rest = after;
        }
        rest = rest.trim_start();
    }
    Ok(variables)
}

/// The name and value that open `text`, and what follows them.
fn assignment(text: &str) -> Option<(&str, String, &str)> {
    let (name, value) = text
        .strip_prefix("export ")
        .unwrap_or(text)
        .split_once('=')?;
    let name = Some(name.trim_matches([' ', '\t']))
        .filter(|name| !name.is_empty() && !name.contains([' ', '\n']))?;
    let mut characters = value.trim_start_matches([' ', '\t']).chars();
    let Some(quote @ ('"' | '\'')) = characters.next() else {
        let (line, rest) = split_line(value);
        return Some((name, line.split(" #").next()?.trim().to_owned(), rest));
    };
    let mut value = String::new();
    loop {
        match characters.next()? {
            end if end == quote => return Some((name, value, split_line(characters.as_str()).1)),
            '\\' if quote == '"' => match characters.next()? {
                'n' => value.push('\n'),
                '"' => value.push('"'),
                other => value.extend(['\\', other]),
            },
            character => value.push(character),
        }
    }
}

fn split_line(text: &str) -> (&str, &str) {
    text.split_once('\n').unwrap_or((text, ""))
}
