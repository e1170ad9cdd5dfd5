//! A bounded queue.
/// The most items that a queue holds.
pub const CAPACITY: usize = 64;
static mut DROPPED: u64 = 0;

/// First in, first out.
#[derive(Debug, Clone)]
/// Cheap to clone.
#[repr(C)]
pub struct Queue<T> {
    items: Vec<T>,
}

/// Why a push failed.

pub enum Error {
    /// No room.
    #[deprecated]
    Full,
    Closed { since: u64 },
}

pub trait Drain {
    type Item;
    fn drain(&mut self) -> Vec<Self::Item>;
}

impl<T> Queue<T>
where
    T: Clone,
{
    /// Adds an item.
    #[inline]
    pub async fn push(&mut self, item: T) -> Result<(), Error> {
        self.items.push(item);
        Ok(())
    }

    pub fn len(&self) -> usize { self.items.len() }
}

impl<T> std::fmt::Display for &crate::Queue<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "queue")
    }
}

#[macro_export]
macro_rules! queue {
    () => { Queue::default() };
}

extern "C" {
    fn abs(n: i32) -> i32;
}

#[cfg(test)]
mod tests {
    #![allow(unused)]
    #[test]
    fn starts_empty() {}
}
