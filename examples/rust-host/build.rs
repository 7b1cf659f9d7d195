fn main() -> Result<(), protoagent_generator::Error> {
    protoagent_generator::generate("stock.yaml")
}
