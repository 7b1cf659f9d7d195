//! The generated client of shapes.yaml on a fake, as a user's tests would use it.

include!("shapes.rs");

use std::future::{Future, pending};
use std::sync::mpsc::channel;
use std::task::{Context, Poll, Waker};

use protoagent_runtime::{AsyncClient, Error, ErrorKind, Fake, Text};
use serde_json::json;

fn poll<T>(future: &mut (impl Future<Output = T> + Unpin)) -> Poll<T> {
    std::pin::Pin::new(future).poll(&mut Context::from_waker(Waker::noop()))
}

fn editor() -> Fake {
    Fake::new().on(|arguments: EditCardArgs| Ok(Card::new(arguments.card_id)))
}

#[test]
fn it_answers_only_the_tools_that_it_was_given() {
    let client: Client = Client::new(editor().client());
    assert_eq!(client.edit_card(&EditCardArgs::new(7, None)).unwrap().id, 7);
    assert_eq!(
        client.draw(&DrawArgs::new()).unwrap_err().message(),
        "the fake has no `draw`: add it with `Fake::on`"
    );
}

#[test]
fn a_later_answer_replaces_an_earlier_one_and_its_error_keeps_its_kind() {
    let refusal = || Error::new(ErrorKind::Blocked, "read-only");
    let client = Client::new(editor().on(move |_: EditCardArgs| Err(refusal())).client());
    assert_eq!(client.edit_card(&EditCardArgs::new(7, None)), Err(refusal()));
}

#[test]
fn text_keeps_its_blocks() {
    let drawn = || Text::from("drawn").with_blocks(vec![json!({"type": "image"})]);
    let client = Fake::new().on(move |_: DrawArgs| Ok(drawn())).client();
    assert_eq!(Client::new(client.clone()).draw(&DrawArgs::new()), Ok(drawn()));
    let mut call = Client::new(AsyncClient::from(client)).draw(&DrawArgs::new());
    assert_eq!(poll(&mut call), Poll::Ready(Ok(drawn())));
}

#[test]
fn arguments_that_json_cannot_hold_fail_as_they_would_on_a_host() {
    let arguments = EditCardArgs::new(7, None).with_weight(f64::NAN);
    let error = Client::new(editor().client()).edit_card(&arguments).unwrap_err();
    let message = "edit_card: the arguments are not JSON: NaN has no JSON form";
    assert_eq!(error, Error::new(ErrorKind::Arguments, message));
}

#[test]
fn a_future_borrows_nothing_and_does_nothing_until_it_is_polled() {
    let (sender, keys) = channel();
    let fake = Fake::new().on(move |arguments: LookupArgs| {
        sender.send(arguments.key).unwrap();
        Ok(json!(1))
    });
    let client = Client::new(AsyncClient::from(fake.client()));
    drop(client.lookup(&LookupArgs::new("dropped")));
    let mut call = client.lookup(&LookupArgs::new("polled"));
    drop(client);
    let polled = std::thread::spawn(move || poll(&mut call)).join().unwrap();
    assert_eq!(polled, Poll::Ready(Ok(json!(1))));
    assert_eq!(keys.try_iter().collect::<Vec<_>>(), ["polled"]);
}

#[test]
fn an_answer_that_waits_holds_up_no_other() {
    let fake = editor().on_async(|_: DrawArgs| pending());
    let client = Client::new(AsyncClient::from(fake.client()));
    let mut waiting = client.draw(&DrawArgs::new());
    assert_eq!(poll(&mut waiting), Poll::Pending);
    let mut edit = client.edit_card(&EditCardArgs::new(7, None));
    assert_eq!(poll(&mut edit), Poll::Ready(Ok(Card::new(7))));
}
