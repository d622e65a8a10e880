//! A TCP relay between the gateway and the real Flowable, to inject faults without stopping a shared server.

use std::sync::Arc;

use flowshift_harness::{Flowable, Gateway, PATIENCE, Port, Version};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use crate::stack::Stack;

/// A request with this word in its first packet is handed to the test instead of to Flowable.
pub const INTERCEPTED: &str = "intercepted";

pub struct Relay {
    port: Port,
    flowable: Arc<str>,
    listener: JoinSet<()>,
    hand_over: mpsc::UnboundedSender<Wire>,
    pub intercepted: mpsc::UnboundedReceiver<Wire>,
}

impl Relay {
    pub async fn stack() -> (Stack, Self) {
        Self::stack_with(&[]).await
    }

    /// With these flags of `serve`.
    pub async fn stack_with(flags: &[&str]) -> (Stack, Self) {
        let flowable = Flowable::shared(Version::V7).await;
        let (hand_over, intercepted) = mpsc::unbounded_channel();
        let address = authority(flowable.url()).into();
        let mut relay =
            Self { port: Port::reserve(), flowable: address, listener: JoinSet::new(), hand_over, intercepted };
        relay.restore().await;
        let upstream = flowable.url().replace(&*relay.flowable, &relay.port.address());
        (Stack::assemble(Gateway::builder().upstream(&upstream).args(flags), flowable).await, relay)
    }

    /// Closes the port and every connection.
    pub async fn cut(&mut self) {
        self.listener.shutdown().await;
    }

    pub async fn restore(&mut self) {
        let listener = TcpListener::bind(self.port.address()).await.unwrap();
        let (flowable, hand_over) = (self.flowable.clone(), self.hand_over.clone());
        self.listener.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((gateway, _)) = listener.accept().await {
                connections.spawn(relay(gateway, flowable.clone(), hand_over.clone()));
            }
        });
    }

    pub async fn next_request(&mut self) -> Wire {
        tokio::time::timeout(PATIENCE, self.intercepted.recv()).await.expect("no request was forwarded").unwrap()
    }
}

async fn relay(mut gateway: TcpStream, flowable: Arc<str>, hand_over: mpsc::UnboundedSender<Wire>) -> Option<()> {
    let mut flowable = TcpStream::connect(&*flowable).await.ok()?;
    gateway.set_nodelay(true).and(flowable.set_nodelay(true)).ok()?;
    let (mut request, mut response) = (vec![0; 1 << 16], vec![0; 1 << 16]);
    let arrived = |read: std::io::Result<usize>| read.ok().filter(|&length| length > 0);
    loop {
        tokio::select! {
            read = gateway.read(&mut request) => {
                let packet = &request[..arrived(read)?];
                let received = String::from_utf8_lossy(packet).into_owned();
                if received.contains(INTERCEPTED) {
                    return hand_over.send(Wire { stream: gateway, received }).ok();
                }
                flowable.write_all(packet).await.ok()?;
            }
            read = flowable.read(&mut response) => gateway.write_all(&response[..arrived(read)?]).await.ok()?,
        }
    }
}

/// A connection on which the test speaks HTTP by hand.
pub struct Wire {
    stream: TcpStream,
    received: String,
}

impl Wire {
    pub async fn connect(url: &str) -> Self {
        Self { stream: TcpStream::connect(authority(url)).await.unwrap(), received: String::new() }
    }

    pub async fn send(&mut self, text: &str) {
        self.stream.write_all(text.as_bytes()).await.unwrap();
    }

    /// Reads until `wanted` has arrived, and returns everything so far.
    pub async fn until(&mut self, wanted: &str) -> &str {
        let mut buffer = vec![0; 1 << 16];
        let mut searched = 0;
        while !self.received[searched..].contains(wanted) {
            searched = self.received.floor_char_boundary(self.received.len().saturating_sub(wanted.len()));
            let read = tokio::time::timeout(PATIENCE, self.stream.read(&mut buffer)).await;
            let Ok(Ok(length @ 1..)) = read else {
                panic!("{wanted:?} never came ({read:?}): {:.2000}", self.received)
            };
            self.received += &String::from_utf8_lossy(&buffer[..length]);
        }
        &self.received
    }
}

fn authority(url: &str) -> &str {
    url.split('/').nth(2).expect("an absolute URL")
}
