//! Passes an answer on as it arrives, and settles its call however it ends.

use std::io;
use std::time::Duration;

use axum::body::{Body, Bytes};
use doorward_guard::Status;
use doorward_keeper::Ticket;
use doorward_wire::{Dialect, EventStream, Meter, Route};
use tokio::runtime::Handle;
use uuid::Uuid;

use super::relay::{Incoming, charge, conclude, too_large};
use crate::failure::Failure;

const WAIT_FOR_USAGE: Duration = Duration::from_secs(10);

struct Relay {
    /// Dropping it hangs up on the provider, which then stops generating.
    incoming: Option<Incoming>,
    /// None for bytes that have no events, such as audio.
    events: Option<EventStream>,
    meter: Meter,
    /// Until the call is settled.
    ticket: Option<Ticket>,
    has_client: bool,
    dialect: Dialect,
    id: Uuid,
}

/// The body to give the client. No byte of it leaves before the call would be counted after a
/// crash, and its last event does not leave before the exact count would be.
pub(super) async fn relay(
    incoming: Incoming,
    events: Option<EventStream>,
    meter: Meter,
    route: Route,
    mut ticket: Ticket,
) -> Result<Body, Failure> {
    if let Err(unavailable) = ticket.open_safely().await {
        return Err(Failure::from(unavailable).end(ticket).await);
    }
    let (id, dialect) = (ticket.entry.id, route.dialect());
    let relay = Relay {
        incoming: Some(incoming),
        events,
        meter,
        ticket: Some(ticket),
        has_client: true,
        dialect,
        id,
    };
    Ok(Body::from_stream(futures_util::stream::unfold(relay, async |mut relay| {
        let piece = match relay.next().await {
            Ok(piece) => Ok(piece?),
            Err(failure) => relay.fail(failure).await,
        };
        Some((piece, relay))
    })))
}

impl Relay {
    async fn next(&mut self) -> Result<Option<Bytes>, Failure> {
        while let Some(incoming) = &mut self.incoming {
            let piece = match incoming.next().await {
                // The client has had the whole answer, and need not hear how the provider left.
                Err(_) if self.ticket.is_none() => None,
                piece => piece?,
            };
            let (passed, has_ended) = match (piece, &mut self.events) {
                (Some(piece), None) => (piece, false),
                (Some(piece), Some(events)) => {
                    let passed = events.push(&piece, &mut self.meter).map_err(|_| too_large())?;
                    (passed.into(), events.has_ended())
                }
                (None, Some(events)) => {
                    self.incoming = None;
                    (events.finish(&mut self.meter).into(), true)
                }
                (None, None) => {
                    self.incoming = None;
                    self.meter.end();
                    (Bytes::new(), true)
                }
            };
            if let Some(mut ticket) = self.ticket.take_if(|_| has_ended) {
                conclude(&mut ticket, &self.meter);
                ticket.finish().await?;
            }
            if !passed.is_empty() {
                return Ok(Some(passed));
            }
        }
        Ok(None)
    }

    /// Ends a stream of events with an error event, which makes an SDK raise. Other bytes have no
    /// way to say so but a broken connection.
    async fn fail(&mut self, mut failure: Failure) -> io::Result<Bytes> {
        self.incoming = None;
        if let Some(mut ticket) = self.ticket.take() {
            charge(&mut ticket, &self.meter);
            failure = failure.end(ticket).await;
        }
        if self.events.is_none() {
            return Err(io::Error::other(failure.code()));
        }
        Ok(format!("event: error\ndata: {}\n\n", failure.sdk_body(self.dialect, self.id)).into())
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        let Some(ticket) = &mut self.ticket else { return };
        charge(ticket, &self.meter);
        ticket.fail(Status::Error, "client_left");
        // Many clients leave at the end of the text, a moment before the usage comes, and only
        // that has the reasoning and the stored input.
        let waits = self.has_client && self.meter.may_have_finished();
        if let (true, Ok(runtime)) = (waits, Handle::try_current()) {
            let (incoming, events, ticket) =
                (self.incoming.take(), self.events.take(), self.ticket.take());
            let meter = self.meter.clone();
            let mut rest = Self { incoming, events, meter, ticket, has_client: false, ..*self };
            runtime.spawn(tokio::time::timeout(WAIT_FOR_USAGE, async move {
                while rest.meter.may_have_finished() && matches!(rest.next().await, Ok(Some(_))) {}
            }));
        }
    }
}
