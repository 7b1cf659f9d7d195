// The includer's own names don't reach the bindings, and theirs don't hide the prelude.
type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

include!("../hazards.rs");

fn main() -> Result<()> {
    let text: Option<String> = Client::from_env()?
        .clone()
        .get_user(&GetUserArgs::new())?
        .json()?;
    println!("{text:?}");
    Ok(())
}
