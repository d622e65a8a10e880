//! The gateway as a plain proxy, beside nginx and HAProxy.

use std::process::Command;

use flowshift_harness::{Client, Flowable, Gateway, LOGIN, Port, Process, Redis, Scratch, Version, program};

use crate::engines::Bench;
use crate::load::{Extent, Sample, Target, drive};
use crate::options::Side;
use crate::table::{self, Better};

/// A route that only Flowable can answer, so the gateway forwards it.
const PATH: &str = "management/properties";
const BODY: &str = r#"{"schema.version":"7.2.0.2"}"#;

pub async fn compare(bench: &Bench) {
    // The gateway profiles its upstream, so a real Flowable stands behind the backend for every other path.
    let flowable = Flowable::start(Version::V7).await;
    let locations = format!(
        "location = /flowable-rest/service/{PATH} {{ default_type application/json; return 200 '{BODY}'; }}
         location / {{ proxy_pass {}; proxy_set_header Host $http_host; }}",
        flowable.client().origin()
    );
    let backend = Proxy::nginx("", &locations).await;

    let ours = bench.on(Side::Flowshift, async {
        let redis = Redis::start().await;
        let mut gateway = Gateway::builder().upstream(backend.client().base()).redis(&redis).start().await;
        measure(bench, gateway.client(), gateway.process().id()).await
    });
    let ours = ours.await;
    let nginx = bench.on(Side::Peer, async {
        let upstream = format!("upstream backend {{ server {}; keepalive 256; }}", backend.port.address());
        let location =
            r#"location / { proxy_pass http://backend; proxy_http_version 1.1; proxy_set_header Connection ""; }"#;
        Proxy::nginx(&upstream, location).await.measure(bench).await
    });
    let nginx = nginx.await;
    let haproxy = bench.on(Side::Peer, async { Proxy::haproxy(&backend.port).await.measure(bench).await }).await;

    for (name, peer) in [("nginx", nginx), ("HAProxy", haproxy)] {
        let row = |name, better, read: fn(&Sample) -> f64| {
            table::row(name, better, peer.as_ref().map(read), ours.as_ref().map(read));
        };
        table::heading("Pass-through", name);
        row("requests per CPU second of the proxy", Better::Higher, Sample::per_cpu_second);
        row("requests a second", Better::Higher, Sample::per_second);
        row("p99 of a request, ms", Better::Lower, |it| it.p99_ms);
    }
}

async fn measure(bench: &Bench, client: Client, server: u32) -> Sample {
    let target = Target { client, server, backends: Vec::new() };
    let run = async |time| {
        Sample::take(&target, async |session| {
            let request = async |_| assert_eq!(session.get(PATH).await.body, BODY);
            drive(bench.options.clients, Extent::Time(time), request).await
        })
        .await
    };
    run(bench.options.seconds / 10).await;
    run(bench.options.seconds).await
}

/// One worker, keep-alive on both sides, no access log.
struct Proxy {
    process: Process,
    port: Port,
    _scratch: Scratch,
}

impl Proxy {
    async fn nginx(upstream: &str, locations: &str) -> Self {
        let port = Port::reserve();
        let folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|it| format!("{it}_temp_path {it};"));
        let config = format!(
            "daemon off; master_process off; pid pid; events {{ worker_connections 4096; }}
             http {{ access_log off; keepalive_requests 1000000000; {} {upstream}
                     server {{ listen {}; {locations} }} }}",
            folders.concat(),
            port.address()
        );
        Self::start("nginx", &["-p", ".", "-e", "stderr", "-c"], &config, port).await
    }

    async fn haproxy(backend: &Port) -> Self {
        let port = Port::reserve();
        let config = format!(
            "global\n nbthread 1\n maxconn 400\n\
             listen proxy\n mode http\n bind {}\n http-reuse always\n server backend {}\n\
             timeout connect 1m\n timeout client 1m\n timeout server 1m\n",
            port.address(),
            backend.address()
        );
        Self::start("haproxy", &["-db", "-f"], &config, port).await
    }

    async fn start(name: &str, arguments: &[&str], config: &str, port: Port) -> Self {
        let scratch = Scratch::new(name);
        let mut command = Command::new(program(name));
        command.args(arguments).arg(scratch.write("config", config)).current_dir(scratch.path());
        let process = Process::spawn(&mut command, &scratch.join("log"), "KILL");
        let mut proxy = Self { process, port, _scratch: scratch };
        let client = proxy.client();
        proxy.process.ready(|| client.answers(PATH)).await;
        proxy
    }

    fn client(&self) -> Client {
        Client::new(&format!("http://{}/flowable-rest/service", self.port.address())).login(LOGIN)
    }

    async fn measure(&self, bench: &Bench) -> Sample {
        measure(bench, self.client(), self.process.id()).await
    }
}
