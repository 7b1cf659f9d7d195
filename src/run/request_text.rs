//! A request as it arrives, in pieces that count against its run.
//!
//! One buffer that grew would be copied on the serving thread, and leave large holes behind it.

use protoagent_runtime::server::{FRAME_LIMIT, Line};

use crate::resources::{IntakeTurn, NoRoom, Reservation, Resources, buffer_for};

/// What is kept of a request that is refused: enough for its id and its tool's name.
const HEAD_BYTES: usize = 4 << 10;
const PIECE_BYTES: usize = 64 << 10;

pub(super) struct RequestText {
    pieces: Vec<Vec<u8>>,
    length: usize,
    is_blank: bool,
    resources: Resources,
    pub(super) turn: Option<IntakeTurn>,
    pub(super) memory: Reservation,
    /// Why only its head is kept, if so.
    pub(super) refusal: Option<String>,
}

impl RequestText {
    pub(super) fn new(resources: &Resources) -> Self {
        Self {
            pieces: Vec::new(),
            length: 0,
            is_blank: true,
            resources: resources.clone(),
            turn: None,
            memory: resources.reservation(),
            refusal: None,
        }
    }

    pub(super) fn pieces(&self) -> impl Iterator<Item = &[u8]> {
        self.pieces.iter().map(Vec::as_slice)
    }

    pub(super) fn head(&self) -> Vec<u8> {
        let first = self.pieces().next().unwrap_or_default();
        first[..first.len().min(HEAD_BYTES)].to_vec()
    }

    /// Gives up the text as one. Its memory must have room for a copy.
    pub(super) fn take_whole(&mut self) -> Vec<u8> {
        if self.pieces.len() > 1 {
            match buffer_for(self.length) {
                Ok(mut whole) => {
                    for piece in self.pieces.drain(..) {
                        whole.extend_from_slice(&piece);
                    }
                    return whole;
                }
                Err(no_room) => self.refuse_for(no_room),
            }
        }
        self.pieces.pop().unwrap_or_default()
    }

    pub(super) fn refuse_for(&mut self, no_room: NoRoom) {
        self.refuse(no_room.words_for_unmade_call());
    }

    fn refuse(&mut self, refusal: String) {
        self.pieces = vec![self.head()];
        self.length = self.length.min(HEAD_BYTES);
        self.memory.shrink_to(HEAD_BYTES);
        self.turn = None;
        self.refusal = Some(refusal);
    }

    /// Every piece but the last is full, however little comes at a time.
    fn push(&mut self, mut bytes: &[u8]) {
        self.length += bytes.len();
        self.is_blank = self.is_blank && bytes.trim_ascii().is_empty();
        if let Some(last) = self.pieces.last_mut() {
            let (fitting, rest) = bytes.split_at(bytes.len().min(PIECE_BYTES - last.len()));
            last.reserve_exact(PIECE_BYTES - last.len());
            last.extend_from_slice(fitting);
            bytes = rest;
        }
        self.pieces
            .extend(bytes.chunks(PIECE_BYTES).map(<[u8]>::to_vec));
    }
}

impl Line for RequestText {
    async fn append(&mut self, bytes: &[u8]) {
        if self.refusal.is_some() || bytes.is_empty() {
            return;
        }
        let length = self.length + bytes.len();
        if self.turn.is_none() {
            self.turn = self.resources.intake_turn(length).await;
        }
        let counted = self.memory.resize(length.min(FRAME_LIMIT)).await;
        self.push(bytes);
        match counted {
            Err(no_room) => self.refuse_for(no_room),
            Ok(()) if length > FRAME_LIMIT => {
                self.refuse("the request is over the 32 MiB limit of a frame".to_owned());
            }
            Ok(()) => {}
        }
    }

    fn length(&self) -> usize {
        if self.is_blank { 0 } else { self.length }
    }
}
