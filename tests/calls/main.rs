//! Outside calls of native instances, through the real binary: callbacks, HTTP tasks and mail.

mod bindings;
mod callbacks;
mod http;
mod mail;
mod scripts;
mod site;
mod workers;
