//! An `envFile`, read as editors read it: unlike in a shell, `$` and spaces are part of a value.

use std::path::Path;

use protoagent_generator::internal::read_text;

/// The file's names and values, in order.
pub(super) fn read(path: &Path) -> Result<Vec<(String, String)>, String> {
    let text =
        read_text(path).map_err(|fault| format!("its envFile is unusable: {}", fault.message()))?;
    // The line isn't quoted, since it may hold a secret.
    parse(&text).map_err(|line| format!("{}:{line} is not NAME=value", path.display()))
}

/// The names and values in `text`, or the number of the first line that is no assignment.
fn parse(text: &str) -> Result<Vec<(String, String)>, usize> {
    let text = text.replace("\r\n", "\n");
    let mut variables = Vec::new();
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        if rest.starts_with('#') {
            (_, rest) = split_line(rest);
        } else if let Some((name, after_name)) = split_name(rest)
            && let Some((value, after_value)) = split_value(after_name)
        {
            variables.push((name.to_owned(), value));
            rest = after_value;
        } else {
            let before = &text[..text.len() - rest.len()];
            return Err(before.matches('\n').count() + 1);
        }
        rest = rest.trim_start();
    }
    Ok(variables)
}

/// The name that opens `text`, and what follows its `=`.
fn split_name(text: &str) -> Option<(&str, &str)> {
    let text = text.strip_prefix("export ").unwrap_or(text);
    let (name, rest) = text.split_once('=')?;
    let name = name.trim_matches([' ', '\t']);
    if name.is_empty() || name.contains([' ', '\n']) {
        return None;
    }
    Some((name, rest))
}

/// The value that opens `text`, and the lines after it. `None` if a quote is never closed.
fn split_value(text: &str) -> Option<(String, &str)> {
    let mut characters = text.trim_start_matches([' ', '\t']).chars();
    let Some(quote @ ('"' | '\'')) = characters.next() else {
        let (line, rest) = split_line(text);
        let (value, _comment) = line.split_once(" #").unwrap_or((line, ""));
        return Some((value.trim().to_owned(), rest));
    };
    let mut value = String::new();
    loop {
        match characters.next()? {
            character if character == quote => break,
            '\\' if quote == '"' => match characters.next()? {
                'n' => value.push('\n'),
                '"' => value.push('"'),
                other => value.extend(['\\', other]),
            },
            character => value.push(character),
        }
    }
    let (_comment, rest) = split_line(characters.as_str());
    Some((value, rest))
}

fn split_line(text: &str) -> (&str, &str) {
    text.split_once('\n').unwrap_or((text, ""))
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn values_are_taken_literally() {
        for (text, value) in [
            ("A=pa$$word ${B}", "pa$$word ${B}"),
            ("export A = two words # comment", "two words"),
            ("A=a#b=c", "a#b=c"),
            ("A=", ""),
            ("# B=1\r\n\r\nA=1\r\n", "1"),
            (r#"A="a\nb \"c\" \d" # comment"#, "a\nb \"c\" \\d"),
            (r"A='a\n # b'", r"a\n # b"),
            ("A=\"one\r\ntwo\"", "one\ntwo"),
        ] {
            let expected = vec![("A".to_owned(), value.to_owned())];
            assert_eq!(parse(text), Ok(expected), "{text}");
        }
    }

    #[test]
    fn a_fault_gives_its_line() {
        for (text, line) in [
            ("A=1\nnonsense\nB=2", 2),
            ("=1", 1),
            ("A B=1", 1),
            ("A='1\n2'\n\nB=\"never closed", 4),
        ] {
            assert_eq!(parse(text), Err(line), "{text}");
        }
    }
}
