fn main() -> Result<(), protoagent_generator::Error> {
    protoagent_generator::generate("tools.json")
}
