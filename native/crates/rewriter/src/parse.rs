use crate::let_names;
use crate::sites::{self, Site};
use oxc_allocator::Allocator;
use oxc_parser::{ParseOptions, Parser};
use oxc_span::SourceType;

/// Gives nothing for source that does not parse.
pub fn sites_in(source: &str, typescript: bool, is_module: bool) -> Option<Vec<Site>> {
    parse(source, typescript, is_module).or_else(|| parse(&let_names::renamed(source)?, typescript, is_module))
}

fn parse(source: &str, typescript: bool, is_module: bool) -> Option<Vec<Site>> {
    let options = ParseOptions { allow_return_outside_function: true, ..Default::default() };
    let allocator = Allocator::default();
    // A module may await at its top level with no import or export to give it away.
    [SourceType::unambiguous(), SourceType::mjs()].into_iter().find_map(|source_type| {
        let parser = Parser::new(&allocator, source, source_type.with_typescript(typescript));
        let parsed = parser.with_options(options).parse();
        (!parsed.panicked && parsed.diagnostics.is_empty()).then(|| sites::find(&parsed.program, is_module))
    })
}

#[cfg(test)]
mod tests {
    fn marked(source: &str, is_module: bool) -> Option<String> {
        let mut text = source.to_owned();
        for site in super::sites_in(source, false, is_module)?.into_iter().rev() {
            text.insert_str(site.offset as usize, &format!("‹{}›", site.kind as u32));
        }
        Some(text)
    }

    fn assert_marks(expected: &str, is_module: bool) {
        let source: String = expected.split(['‹', '›']).step_by(2).collect();
        assert_eq!(marked(&source, is_module).as_deref(), Some(expected));
    }

    #[test]
    fn finds_each_kind_of_site() {
        for expected in [
            "while(a)‹4›b; do{‹3›}while(a); for(;;)‹4›; for(a in b)‹4›c; for(a of b){‹3›c}",
            "async function f(){‹0›} function*g(){'use strict'‹0›\n} x={async m(){‹0›}}; async()=>‹2›({}); ()=>1",
            "for await (a of b)‹4›c",
            "function f(){‹0›f()} const g=()=>‹2›g(); class A{m(){‹0›this.m()} n(){o.n()}}",
            "a.map(x=>‹2›x); a.sort((x,y)=>x-y); ()=>‹2›p.then(()=>1)",
            "try{}catch(e){‹5›e} try{}catch(e){‹7›‹8›} try{await p}catch‹6›{‹7›‹9›} try{await p()}catch‹6›{‹7›‹8›}",
            "try{}catch‹6›{‹7›try{}catch(‹10›{code}){}‹11›‹8›}",
        ] {
            assert_marks(expected, true);
        }
    }

    #[test]
    fn declares_nothing_that_the_program_could_see() {
        assert_marks("for(;;)‹1›; function f(){for(;;)‹4›; with(a)for(;;){‹0›}}", false);
    }

    #[test]
    fn leaves_text_and_asm_js_alone() {
        for source in ["'for(;;);'; /while(a)b/; `for(;;);` // for(;;);", "function m() { 'use asm'; for(;;); }"] {
            assert_marks(source, true);
        }
    }

    #[test]
    fn gives_nothing_for_broken_source() {
        assert_eq!(marked("for(;;); )", true), None);
    }
}
