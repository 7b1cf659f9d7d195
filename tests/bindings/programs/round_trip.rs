use serde::Serialize;
use serde::de::DeserializeOwned;

/// The value after a trip through a type, or null if the type refuses it.
fn pass<T: DeserializeOwned + Serialize>(json: &str) -> String {
    serde_json::from_str::<T>(json).map_or("null".to_owned(), |typed| {
        serde_json::to_string(&typed).unwrap()
    })
}

fn main() {
    let types: &[fn(&str) -> String] = &include!("types.rs");
    for line in std::fs::read_to_string("cases.txt").unwrap().lines() {
        let (position, json) = line.split_once(' ').unwrap();
        println!("{}", types[position.parse::<usize>().unwrap()](json));
    }
}
