//! The library as its users call it. One executable, so that the weights are linked once.

mod conceal;
mod detection;
mod known_cases;
mod properties;
mod revealing;
mod verdicts;
