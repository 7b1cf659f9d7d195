//! Reads a reply's body, in bounded memory.

use std::io::Read;

use flate2::read::MultiGzDecoder;
use reqwest::Response;
use reqwest::header::CONTENT_ENCODING;

use crate::blocking::off_thread;
use crate::resources::Reservation;
use crate::sources::web::cause_of;

pub(super) async fn read_body(
    mut response: Response,
    limit: usize,
    memory: &mut Reservation,
) -> Result<Vec<u8>, String> {
    let broken = |error| format!("its body broke off: {}", cause_of(error));
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(broken)? {
        body.extend_from_slice(&chunk);
        count(&body, limit, memory).await?;
    }

    // No encoding is asked for, but some servers always use one. It would hide secrets from masking.
    let encoding = response.headers().get(CONTENT_ENCODING);
    let encoding = encoding.map(|name| String::from_utf8_lossy(name.as_bytes()).to_lowercase());
    match encoding.as_deref().filter(|_| !body.is_empty()) {
        Some("gzip" | "x-gzip") => {
            let unpacked = off_thread(move || unpack(&body, limit)).await;
            let unpacked = unpacked.map_err(|error| error.to_string())??;
            count(&unpacked, limit, memory).await?;
            Ok(unpacked)
        }
        Some(other @ ("br" | "compress" | "deflate" | "zstd")) => Err(format!(
            "its body has the encoding {other}, which isn't read"
        )),
        // Some servers name a charset here.
        _ => Ok(body),
    }
}

async fn count(body: &[u8], limit: usize, memory: &mut Reservation) -> Result<(), String> {
    if body.len() > limit {
        return Err(format!("its body is over the limit of {} MiB", limit >> 20));
    }
    // A vector has up to as much again to grow into.
    let counted = memory.resize(body.len().next_power_of_two()).await;
    counted.map_err(|no_room| no_room.words_for_lost_result())
}

/// It stops a byte past the limit.
fn unpack(packed: &[u8], limit: usize) -> Result<Vec<u8>, String> {
    let mut body = Vec::new();
    let mut reader = MultiGzDecoder::new(packed).take(limit as u64 + 1);
    let read = reader.read_to_end(&mut body);
    read.map_err(|cause| format!("its body is not valid gzip: {cause}"))?;
    Ok(body)
}
