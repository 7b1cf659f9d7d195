//! A value together with the reservation of its memory.

use super::{Reservation, is_large};

/// A large one is freed off the serving thread, since that takes about as long as building it did.
/// Its memory counts until then.
pub(crate) struct Held<T: Send + 'static>(Option<(T, Reservation)>);

const ALWAYS_THERE: &str = "only what consumes it takes its parts";

impl<T: Send + 'static> Held<T> {
    pub(crate) fn new(value: T, memory: Reservation) -> Self {
        Self(Some((value, memory)))
    }

    /// A value of about `bytes` that counts against no run.
    pub(crate) fn uncounted(value: T, bytes: usize) -> Self {
        Self::new(value, Reservation::uncounted(bytes))
    }

    pub(crate) fn get(&self) -> &T {
        &self.0.as_ref().expect(ALWAYS_THERE).0
    }

    pub(crate) fn bytes(&self) -> usize {
        self.0.as_ref().expect(ALWAYS_THERE).1.bytes()
    }

    pub(crate) fn is_large(&self) -> bool {
        is_large(self.bytes())
    }

    pub(crate) fn into_parts(mut self) -> (T, Reservation) {
        self.0.take().expect(ALWAYS_THERE)
    }

    pub(crate) fn into_value(self) -> T {
        self.into_parts().0
    }

    /// Another value, of no greater size, in its place.
    pub(crate) fn map<U: Send + 'static>(self, change: impl FnOnce(T) -> U) -> Held<U> {
        let (value, memory) = self.into_parts();
        Held::new(change(value), memory)
    }
}

impl<T: Send + 'static> Drop for Held<T> {
    fn drop(&mut self) {
        /// Less than this is freed within a millisecond or so.
        const SLOW_TO_FREE: usize = 8 << 20;
        let large = self.0.take_if(|(_, memory)| memory.bytes() > SLOW_TO_FREE);
        if let Some(parts) = large
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            runtime.spawn_blocking(move || drop(parts));
        }
    }
}
