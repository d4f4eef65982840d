//! Reads the command line into layers of rules.
use std::ffi::OsString;
use std::path::PathBuf;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    Read,
    Write,
    /// The names in a folder, and not the files' contents.
    List,
    /// The source files in a folder.
    Code,
    Execute,
    /// Making and reaching the Unix sockets in a folder.
    Socket,
    /// Reaching the sockets in a folder, but only where the kernel can tell them from others.
    Service,
    /// Removing files from a folder, as a server removes its socket.
    Remove,
}

#[derive(Debug, Default, PartialEq)]
pub struct Ports {
    pub any: bool,
    pub listed: Vec<u16>,
}

/// One ruleset. A call must be allowed by every layer.
#[derive(Debug, Default, PartialEq)]
pub struct Layer {
    pub paths: Vec<(Access, PathBuf)>,
    pub connect: Ports,
    pub bind: Ports,
    /// Signals may go to processes outside the sandbox.
    pub any_signal: bool,
    /// Abstract sockets outside the sandbox are open, and so are protocols other than TCP and UDP.
    pub any_socket: bool,
}

#[derive(Debug, PartialEq)]
pub struct Plan {
    pub layers: Vec<Layer>,
    /// The newest version of Landlock to use.
    pub abi: Option<u8>,
    /// The file to report to, if the rules are only to be tried.
    pub watch: Option<PathBuf>,
    pub program: OsString,
    pub args: Vec<OsString>,
}

impl Ports {
    pub fn is_empty(&self) -> bool {
        !self.any && self.listed.is_empty()
    }

    pub fn has(&self, port: u16) -> bool {
        self.any || self.listed.contains(&port)
    }

    fn add(&mut self, value: &OsString) -> Result<(), String> {
        if value == "any" {
            self.any = true;
            return Ok(());
        }
        self.listed.push(number(value, "port")?);
        Ok(())
    }
}

fn number<Number: FromStr>(value: &OsString, what: &str) -> Result<Number, String> {
    value.to_str().and_then(|text| text.parse().ok()).ok_or_else(|| format!("{value:?} is not a {what}."))
}

pub fn parse(args: Vec<OsString>) -> Result<Plan, String> {
    let mut args = args.into_iter();
    let mut layers = Vec::new();
    let mut layer = Layer::default();
    let (mut abi, mut watch) = (None, None);
    while let Some(flag) = args.next().filter(|flag| flag != "--") {
        if flag == "--restrict" {
            layers.push(std::mem::take(&mut layer));
            continue;
        }
        let value = args.next().ok_or_else(|| format!("{flag:?} needs a value."))?;
        match flag.to_str() {
            Some("--read") => layer.paths.push((Access::Read, value.into())),
            Some("--write") => layer.paths.push((Access::Write, value.into())),
            Some("--list") => layer.paths.push((Access::List, value.into())),
            Some("--code") => layer.paths.push((Access::Code, value.into())),
            Some("--execute") => layer.paths.push((Access::Execute, value.into())),
            Some("--socket") => layer.paths.push((Access::Socket, value.into())),
            Some("--service") => layer.paths.push((Access::Service, value.into())),
            Some("--remove") => layer.paths.push((Access::Remove, value.into())),
            Some("--any") if value == "signal" => layer.any_signal = true,
            Some("--any") if value == "socket" => layer.any_socket = true,
            Some("--abi") => abi = Some(number(&value, "version")?),
            Some("--watch") => watch = Some(value.into()),
            Some("--connect") => layer.connect.add(&value)?,
            Some("--bind") => layer.bind.add(&value)?,
            _ => return Err(format!("Unknown flag {flag:?}.")),
        }
    }
    match args.next() {
        Some(program) if !layers.is_empty() && layer == Layer::default() => {
            Ok(Plan { layers, abi, watch, program, args: args.collect() })
        }
        _ => Err("This launcher is started by `stanchion run --sandbox`. Use that.".into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_words(words: &str) -> Result<Plan, String> {
        parse(words.split(' ').map(OsString::from).collect())
    }

    #[test]
    fn keeps_layers_apart_and_leaves_the_programs_flags_alone() {
        let plan = parse_words("--read /a --bind 80 --restrict --connect any --restrict -- node --read x").unwrap();
        assert_eq!(plan.layers[0].paths, [(Access::Read, PathBuf::from("/a"))]);
        assert_eq!(plan.layers[0].bind.listed, [80]);
        assert!(!plan.layers[0].connect.any && plan.layers[1].connect.any);
        assert_eq!(plan.args, ["--read", "x"]);
    }

    #[test]
    fn never_plans_to_run_unrestricted() {
        for words in ["-- node", "--read /a -- node", "--restrict --read /a -- node", "--restrict", "--read"] {
            assert!(parse_words(words).is_err(), "{words}");
        }
    }

    #[test]
    fn rejects_bad_ports_and_flags() {
        assert!(parse_words("--bind 65536 --restrict -- node").is_err());
        assert!(parse_words("--any file --restrict -- node").is_err());
        assert!(parse_words("--abi new --restrict -- node").is_err());
        assert!(parse_words("--reed /a --restrict -- node").is_err());
    }
}
