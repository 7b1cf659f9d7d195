//! The template of a path or of a server's address, such as `/orders/{code}`.

/// A part of a template.
pub enum Piece<'a> {
    /// What is sent as it stands.
    Text(&'a str),
    /// What stands in braces.
    Name(&'a str),
}

/// A template's parts, in its order.
pub fn pieces(template: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    let mut rest = template;
    while let Some(end) = rest.find('}') {
        match rest[..end].rsplit_once('{') {
            Some((text, name)) => pieces.extend([Piece::Text(text), Piece::Name(name)]),
            None => pieces.push(Piece::Text(&rest[..=end])),
        }
        rest = &rest[end + 1..];
    }
    pieces.push(Piece::Text(rest));
    pieces
}

/// The names in braces in a template, in its order.
pub fn placeholders(template: &str) -> impl Iterator<Item = &str> {
    pieces(template)
        .into_iter()
        .filter_map(|piece| match piece {
            Piece::Name(name) => Some(name),
            Piece::Text(_) => None,
        })
}
