//! The command's allocator. It is no part of the library, whose users choose their own.

use std::alloc::{GlobalAlloc, Layout, System};

use mimalloc::MiMalloc;

/// Generating is mostly small allocations, on which the system's allocator spends a quarter of the time. mimalloc
/// gives each larger size a region of its own, and clearing those costs a short process more than it saves.
pub struct BySize;

const SMALL: usize = 1024;

/// Calls a method of the allocator that owns blocks of this size.
macro_rules! by_owner {
    ($size:expr, $($call:tt)*) => {
        if $size <= SMALL { MiMalloc.$($call)* } else { System.$($call)* }
    };
}

// SAFETY: a block's size decides its owner, and callers must give that size back with the block.
unsafe impl GlobalAlloc for BySize {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        unsafe { by_owner!(layout.size(), alloc(layout)) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        unsafe { by_owner!(layout.size(), alloc_zeroed(layout)) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { by_owner!(layout.size(), dealloc(block, layout)) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        unsafe {
            if (layout.size() <= SMALL) == (new_size <= SMALL) {
                return by_owner!(new_size, realloc(block, layout, new_size));
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(new_size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, layout.size().min(new_size));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}
