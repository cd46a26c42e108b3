//! End-to-end tests of the six binaries, against real sockets on loopback.

mod answers;
mod browser;
mod check;
mod crawlers;
mod docs;
mod inside;
mod machine;
mod name_server;
mod names;
mod origin;
mod own_files;
mod peers;
mod process;
mod real_sites;
mod results;
mod runner;
mod schedulers;
mod siblings;
mod tls;
mod trace;
