use crate::let_names;
use oxc_allocator::Allocator;
use oxc_ast::ast::{ArrowFunctionExpression, Function, FunctionBody, Statement};
use oxc_ast_visit::{Visit, walk};
use oxc_parser::{ParseOptions, Parser};
use oxc_span::{GetSpan, SourceType};
use oxc_syntax::scope::ScopeFlags;

/// The grammar that a checkpoint must fit. The numbers index the checkpoint texts on the JavaScript side.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Kind {
    /// Among the statements of a block.
    InBlock = 0,
    /// Before a loop body that has no braces.
    BeforeStatement = 1,
    /// Before the body of an arrow function that has no braces.
    BeforeExpression = 2,
}

#[derive(Default)]
struct Sites(Vec<(u32, Kind)>);

impl Sites {
    /// An engine strike on a function that is resuming would bypass its `try` blocks and lose its promise,
    /// so recursion through async functions and generators needs checkpoints as loops do.
    fn add_resumable(&mut self, body: &FunctionBody) {
        let offset = body.directives.last().map_or(body.span.start + 1, |directive| directive.span.end);
        self.0.push((offset, Kind::InBlock));
    }
}

impl<'a> Visit<'a> for Sites {
    fn visit_statement(&mut self, statement: &Statement<'a>) {
        let body = match statement {
            Statement::WhileStatement(it) => Some(&it.body),
            Statement::DoWhileStatement(it) => Some(&it.body),
            Statement::ForStatement(it) => Some(&it.body),
            Statement::ForInStatement(it) => Some(&it.body),
            Statement::ForOfStatement(it) => Some(&it.body),
            _ => None,
        };
        self.0.extend(body.map(|body| match body {
            Statement::BlockStatement(block) => (block.span.start + 1, Kind::InBlock),
            other => (other.span().start, Kind::BeforeStatement),
        }));
        walk::walk_statement(self, statement);
    }

    fn visit_function(&mut self, function: &Function<'a>, flags: ScopeFlags) {
        match &function.body {
            // A checkpoint would fail asm.js validation.
            Some(body) if body.directives.iter().any(|it| it.directive == "use asm") => return,
            Some(body) if function.r#async || function.generator => self.add_resumable(body),
            _ => {}
        }
        walk::walk_function(self, function, flags);
    }

    fn visit_arrow_function_expression(&mut self, arrow: &ArrowFunctionExpression<'a>) {
        match arrow.get_function_body() {
            _ if !arrow.r#async => {}
            Some(body) => self.add_resumable(body),
            None => self.0.push((arrow.body.span().start, Kind::BeforeExpression)),
        }
        walk::walk_arrow_function_expression(self, arrow);
    }
}

/// Each site's byte offset and kind, in order.
pub fn find(source: &str, typescript: bool) -> Option<Vec<(u32, Kind)>> {
    parse(source, typescript).or_else(|| parse(&let_names::renamed(source)?, typescript))
}

fn parse(source: &str, typescript: bool) -> Option<Vec<(u32, Kind)>> {
    let options = ParseOptions { allow_return_outside_function: true, ..Default::default() };
    let allocator = Allocator::default();
    // A module may await at its top level with no import or export to give it away.
    [SourceType::unambiguous(), SourceType::mjs()].into_iter().find_map(|source_type| {
        let parser = Parser::new(&allocator, source, source_type.with_typescript(typescript));
        let parsed = parser.with_options(options).parse();
        (!parsed.panicked && parsed.diagnostics.is_empty()).then(|| {
            let mut sites = Sites::default();
            sites.visit_program(&parsed.program);
            sites.0.sort_unstable();
            sites.0
        })
    })
}

#[cfg(test)]
mod tests {
    fn marked(source: &str) -> Option<String> {
        let mut text = source.to_owned();
        for (offset, kind) in super::find(source, false)?.into_iter().rev() {
            text.insert_str(offset as usize, &format!("<{}>", kind as u32));
        }
        Some(text)
    }

    #[test]
    fn finds_each_kind_of_site() {
        for expected in [
            "while(a)<1>b; do{<0>}while(a); for(;;)<1>; for(a in b)<1>c; for(a of b){<0>c}",
            "async function f(){<0>} function*g(){'use strict'<0>\n} x={async m(){<0>}}; async()=><2>({}); ()=>1",
            "for await (a of b)<1>c",
        ] {
            let source = expected.replace("<0>", "").replace("<1>", "").replace("<2>", "");
            assert_eq!(marked(&source).as_deref(), Some(expected));
        }
    }

    #[test]
    fn leaves_text_and_asm_js_alone() {
        for source in ["'for(;;);'; /while(a)b/; `for(;;);` // for(;;);", "function m() { 'use asm'; for(;;); }"] {
            assert_eq!(marked(source).as_deref(), Some(source));
        }
    }

    #[test]
    fn gives_nothing_for_broken_source() {
        assert_eq!(marked("for(;;); )"), None);
    }
}
