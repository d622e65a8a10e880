//! Loopback ports that stay free until their server binds them.

use std::fmt;
use std::net::{Ipv4Addr, TcpListener, UdpSocket};

/// A TCP port reserved against every other user of this harness, in any process, also while its server is down.
///
/// The reservation is a UDP socket on the same number. Numbers come from below the range that the kernel gives to
/// outgoing connections.
#[derive(Debug)]
pub struct Port {
    number: u16,
    _reservation: UdpSocket,
}

impl Port {
    pub fn reserve() -> Self {
        (0..1000)
            .find_map(|_| {
                let number = fastrand::u16(20_000..32_000);
                let reservation = UdpSocket::bind((Ipv4Addr::LOCALHOST, number)).ok()?;
                TcpListener::bind((Ipv4Addr::LOCALHOST, number)).ok()?;
                Some(Self { number, _reservation: reservation })
            })
            .expect("no free loopback port")
    }

    pub fn number(&self) -> u16 {
        self.number
    }

    /// `127.0.0.1:PORT`
    pub fn address(&self) -> String {
        format!("127.0.0.1:{self}")
    }
}

impl fmt::Display for Port {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.number.fmt(formatter)
    }
}
