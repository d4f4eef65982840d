use std::ffi::OsString;
use std::path::PathBuf;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    Read,
    Write,
    /// The names in a folder, and not the files' contents.
    List,
    /// The source files in a folder.
    Code,
    Execute,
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
}

#[derive(Debug, PartialEq)]
pub struct Plan {
    pub layers: Vec<Layer>,
    pub program: OsString,
    pub args: Vec<OsString>,
}

impl Ports {
    fn add(&mut self, value: &OsString) -> Result<(), String> {
        if value == "any" {
            self.any = true;
            return Ok(());
        }
        let port = value.to_str().and_then(|text| text.parse().ok());
        self.listed.push(port.ok_or_else(|| format!("{value:?} is not a port."))?);
        Ok(())
    }
}

pub fn parse(args: Vec<OsString>) -> Result<Plan, String> {
    let mut args = args.into_iter();
    let mut layers = Vec::new();
    let mut layer = Layer::default();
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
            Some("--connect") => layer.connect.add(&value)?,
            Some("--bind") => layer.bind.add(&value)?,
            _ => return Err(format!("Unknown flag {flag:?}.")),
        }
    }
    match args.next() {
        Some(program) if !layers.is_empty() && layer == Layer::default() => {
            Ok(Plan { layers, program, args: args.collect() })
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
        assert!(parse_words("--reed /a --restrict -- node").is_err());
    }
}
