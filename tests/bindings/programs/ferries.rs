//! The bindings of ferry_api.yaml, on replies that differ from the document.

include!("ferries.rs");

#[cfg(test)]
mod tests {
    use protoagent_runtime::{Fake, ToolArguments};
    use serde::{Deserialize, Serialize};
    use serde_json::{Value, json};

    use super::*;

    /// The tool `bookings_get`, with a reply of any shape.
    #[derive(Serialize, Deserialize)]
    struct AnyBooking {}

    impl ToolArguments for AnyBooking {
        const TOOL: &str = "bookings_get";
        type Output = Value;
    }

    fn replying(reply: Value) -> protoagent_runtime::Client {
        Fake::new().on(move |_: AnyBooking| Ok(reply.clone())).client()
    }

    fn booking() -> Value {
        json!({
            "id": 7, "sails": "2030-01-02", "deck": 3,
            "passengers": [{"name": "A", "seat": "1", "passport": "p"}],
            "vehicle": {"kind": "lorry", "axles": 4},
        })
    }

    #[test]
    fn a_field_that_the_document_forbids_is_kept() {
        let client = Client::new(replying(booking()));
        let read = client.bookings_get(&BookingsGetArgs::new(1, "a")).unwrap();
        assert_eq!(read.extra["deck"], 3);
        assert!(matches!(read.vehicle, Some(Vehicle::Lorry(lorry)) if lorry.axles == 4));
    }

    #[test]
    fn a_reply_that_lacks_a_field_is_an_error_unless_it_is_read_as_json() {
        let connection = replying(json!({"id": 7}));
        let arguments = BookingsGetArgs::new(1, "a");
        let typed = Client::new(connection.clone()).bookings_get(&arguments);
        assert!(typed.unwrap_err().message().contains("doesn't fit"));
        let plain = connection.call(BookingsGetArgs::TOOL, &arguments).unwrap();
        assert_eq!(plain.result, json!({"id": 7}));
    }

    #[test]
    fn a_value_that_was_read_becomes_a_body_through_json() {
        let read: Booking = serde_json::from_value(booking()).unwrap();
        let body: BookingInput = serde_json::from_value(json!(read)).unwrap();
        assert_eq!(json!(body), booking());
    }
}
