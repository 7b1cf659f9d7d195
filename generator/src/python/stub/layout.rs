//! Breaks long lists over lines, as a formatter would.

use crate::python::docstring::WIDTH;

/// How to lay out the items between two brackets.
pub struct Brackets {
    /// How many other characters are on the line.
    pub taken: usize,
    /// The indentation of the line with the opening bracket.
    pub indent: usize,
    /// Whether items that move below that line may stay together on one.
    pub may_share_line: bool,
}

impl Brackets {
    /// The items on the brackets' line if they fit there, or else below it.
    pub fn fill(&self, items: &[String]) -> String {
        let joined = items.join(", ");
        let width = joined.chars().count();
        let fits_after = |taken: usize| taken + width <= WIDTH && !joined.contains('\n');
        if items.is_empty() || fits_after(self.taken) {
            return joined;
        }
        let margin = " ".repeat(self.indent);
        if self.may_share_line && fits_after(self.indent + 4) {
            return format!("\n{margin}    {joined}\n{margin}");
        }
        let lines = items.join(&format!(",\n{margin}    "));
        format!("\n{margin}    {lines},\n{margin}")
    }
}
