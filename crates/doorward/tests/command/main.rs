//! The real executable, run as a person or a program runs it, with services on loopback.

mod exemptions;
mod judges;
mod privacy;
mod records;
mod sandbox;
mod search;
mod serve;
