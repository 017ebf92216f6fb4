//! Where a request really came from.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::str::FromStr;
use std::sync::Arc;

use axum::extract::{ConnectInfo, FromRequestParts};
use axum::http::HeaderMap;
use axum::http::request::Parts;
use ipnet::IpNet;
use serde::Deserialize;

use crate::Problem;
use crate::app::App;

/// An address, or a range such as `10.0.0.0/8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Network(IpNet);

impl FromStr for Network {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let network =
            text.trim().parse().or_else(|_| text.trim().parse::<IpAddr>().map(IpNet::from));
        network
            .map(Self)
            .map_err(|_| "a proxy must be an IP address, or a range such as 10.0.0.0/8")
    }
}

impl TryFrom<String> for Network {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

/// The client, seen through any trusted proxies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Peer {
    /// For IPv6 the /64, since one subscriber has all of that.
    pub address: IpAddr,
    pub used_https: bool,
}

impl Peer {
    fn new(socket: IpAddr, headers: &HeaderMap, proxies: &[Network]) -> Self {
        let is_proxy = |address: IpAddr| proxies.iter().any(|proxy| proxy.0.contains(&address));
        let mut address = socket.to_canonical();
        let used_https = is_proxy(address)
            && last_to_first(headers, "x-forwarded-proto").any(|scheme| scheme == b"https");
        // Each proxy appends whom it heard from. What lies beyond the first stranger is hearsay.
        let mut hops = last_to_first(headers, "x-forwarded-for").map_while(hop);
        while is_proxy(address)
            && let Some(earlier) = hops.next()
        {
            address = earlier.to_canonical();
        }
        if let IpAddr::V6(full) = address {
            address = Ipv6Addr::from_bits(full.to_bits() >> 64 << 64).into();
        }
        Self { address, used_https }
    }
}

impl FromRequestParts<Arc<App>> for Peer {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Problem> {
        let socket =
            parts.extensions.get::<ConnectInfo<SocketAddr>>().ok_or_else(Problem::internal)?;
        Ok(Self::new(socket.ip(), &parts.headers, &app.server.settings.trusted_proxies))
    }
}

fn last_to_first<'a>(headers: &'a HeaderMap, name: &str) -> impl Iterator<Item = &'a [u8]> {
    let lines = headers.get_all(name).into_iter().rev();
    lines.flat_map(|line| line.as_bytes().rsplit(|&byte| byte == b',')).map(<[u8]>::trim_ascii)
}

fn hop(text: &[u8]) -> Option<IpAddr> {
    let text = str::from_utf8(text).ok()?;
    text.parse().ok().or_else(|| text.parse().ok().map(|socket: SocketAddr| socket.ip()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn peer(socket: &str, forwarded: &[&str]) -> Peer {
        let mut headers = HeaderMap::new();
        headers.insert("x-forwarded-proto", "https".parse().unwrap());
        for line in forwarded {
            headers.append("x-forwarded-for", line.as_bytes().try_into().unwrap());
        }
        let proxies = ["10.0.0.0/8", "192.0.2.1"].map(|proxy| proxy.parse().unwrap());
        Peer::new(socket.parse().unwrap(), &headers, &proxies)
    }

    #[test]
    fn forwarded_headers_count_only_from_a_proxy() {
        let address = "198.51.100.7".parse().unwrap();
        assert_eq!(peer("198.51.100.7", &["203.0.113.9"]), Peer { address, used_https: false });
        assert_eq!(peer("192.0.2.1", &["198.51.100.7"]), Peer { address, used_https: true });
    }

    #[test]
    fn the_client_is_the_last_hop_that_is_not_a_proxy() {
        for (socket, forwarded, client) in [
            ("10.0.0.1", &["203.0.113.9, 198.51.100.7:443", "10.2.2.2"][..], "198.51.100.7"),
            ("::ffff:10.0.0.1", &["198.51.100.7"], "198.51.100.7"),
            ("10.0.0.1", &["203.0.113.9, unknown"], "10.0.0.1"),
            ("10.0.0.1", &[], "10.0.0.1"),
            ("10.0.0.1", &["[2001:db8:1:2:3::4]:80"], "2001:db8:1:2::"),
        ] {
            assert_eq!(peer(socket, forwarded).address.to_string(), client, "{forwarded:?}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn nothing_that_a_client_sends_changes_its_address(claim in r"(10\.0\.0\.2|,|[ -~]|é){0,12}") {
            let client = peer("10.0.0.1", &[&format!("{claim}, 198.51.100.7")]);
            prop_assert_eq!(client.address.to_string(), "198.51.100.7");
        }
    }
}
