//! Walks a program, and lists the places where text is to be inserted.

use oxc_ast::ast::{
    ArrowFunctionExpression, AwaitExpression, BindingPattern, CallExpression, CatchClause, Expression, Function,
    FunctionBody, IdentifierReference, MethodDefinition, ObjectProperty, Program, PropertyKey, Statement, StaticBlock,
    TryStatement, VariableDeclarator, WithStatement, YieldExpression,
};
use oxc_ast_visit::{Visit, walk};
use oxc_span::{GetSpan, Span};
use oxc_syntax::scope::ScopeFlags;
use std::collections::{HashMap, HashSet};
use std::mem::replace;

/// What is inserted. The numbers index the texts in src/budgets/time/checkpoints/text.ts, which describes each.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    EntryInBlock,
    EntryBeforeStatement,
    EntryBeforeExpression,
    TurnInBlock,
    TurnBeforeStatement,
    Caught,
    CatchBinding,
    IgnoringCatchStart,
    IgnoringCatchEnd,
    WaitingCatchEnd,
    CatchPatternStart,
    CatchPatternEnd,
}

#[derive(Clone, Copy, Debug)]
pub enum Detail {
    None,
    /// Twice the loop's number within its function, plus one if it yields.
    Loop(u32),
    /// Where the name of a `catch`'s error stands.
    Name(Span),
}

pub struct Site {
    pub offset: u32,
    pub kind: Kind,
    pub detail: Detail,
}

/// A function that calls one of these can be a link in an endless chain of continuations or callbacks.
const SCHEDULERS: [&str; 7] = ["then", "catch", "finally", "nextTick", "queueMicrotask", "setImmediate", "setTimeout"];
/// A function that is passed to one of these is the body of a loop.
const ITERATORS: [&str; 10] =
    ["forEach", "map", "flatMap", "filter", "reduce", "reduceRight", "some", "every", "find", "findIndex"];

/// What is known of the function that is being walked.
#[derive(Default)]
struct Body<'a> {
    name: Option<&'a str>,
    /// A `var` here would be this call's own, and nobody could see it.
    may_declare: bool,
    repeats: bool,
    loops: u32,
    yields: u32,
    /// How many times it has awaited a promise that it did not make on the spot.
    waits: u32,
}

#[derive(Default)]
struct Finder<'a> {
    sites: Vec<Site>,
    body: Body<'a>,
    /// The names that functions get from their surroundings, by where those functions start.
    given_names: HashMap<u32, &'a str>,
    loop_callbacks: HashSet<u32>,
    /// The errors of the enclosing `catch` clauses, and whether each has been mentioned.
    errors: Vec<(&'a str, bool)>,
}

fn is_function(expression: &Expression) -> bool {
    matches!(expression, Expression::FunctionExpression(_) | Expression::ArrowFunctionExpression(_))
}

fn after_directives(body: &FunctionBody) -> u32 {
    body.directives.last().map_or(body.span.start + 1, |directive| directive.span.end)
}

impl<'a> Finder<'a> {
    fn add(&mut self, offset: u32, kind: Kind, detail: Detail) -> usize {
        self.sites.push(Site { offset, kind, detail });
        self.sites.len() - 1
    }

    fn name_function(&mut self, value: &Expression<'a>, name: Option<&'a str>) {
        if is_function(value) {
            self.given_names.extend(name.map(|name| (value.span().start, name)));
        }
    }

    /// Walks a function, and puts `entry` before everything in it if it can run over and over with no loop.
    /// Async functions and generators always get one: a forced overflow as they resume would bypass their `try` blocks.
    fn walk_body(&mut self, start: u32, body: Body<'a>, entry: Option<(u32, Kind)>, walk: impl FnOnce(&mut Self)) {
        let name = body.name.or(self.given_names.remove(&start));
        let repeats = self.loop_callbacks.remove(&start) || body.repeats;
        let outer = replace(&mut self.body, Body { name, repeats, may_declare: true, ..body });
        let first = self.sites.len();
        walk(self);
        if let (true, Some((offset, kind))) = (replace(&mut self.body, outer).repeats, entry) {
            self.sites.insert(first, Site { offset, kind, detail: Detail::None });
        }
    }

    fn walk_loop(&mut self, statement: &Statement<'a>, body: &Statement<'a>) {
        let (offset, kind) = match (body, self.body.may_declare) {
            (Statement::BlockStatement(block), true) => (block.span.start + 1, Kind::TurnInBlock),
            (Statement::BlockStatement(block), false) => (block.span.start + 1, Kind::EntryInBlock),
            (other, true) => (other.span().start, Kind::TurnBeforeStatement),
            (other, false) => (other.span().start, Kind::EntryBeforeStatement),
        };
        let site = self.add(offset, kind, Detail::None);
        let (number, yields_before) = (self.body.loops, self.body.yields);
        self.body.loops += 1;
        walk::walk_statement(self, statement);
        self.sites[site].detail = Detail::Loop(number * 2 + u32::from(self.body.yields > yields_before));
    }

    /// `end` is what closes the clause if it ignores its error.
    fn walk_catch(&mut self, clause: &CatchClause<'a>, end: Kind) {
        let block = clause.body.span;
        let (name, detail) = match clause.param.as_ref().map(|param| &param.pattern) {
            Some(BindingPattern::BindingIdentifier(it)) => (it.name.as_str(), Detail::Name(it.span)),
            Some(pattern) => {
                self.add(pattern.span().start, Kind::CatchPatternStart, Detail::None);
                walk::walk_catch_clause(self, clause);
                self.add(block.end, Kind::CatchPatternEnd, Detail::None);
                return;
            }
            None => {
                self.add(block.start, Kind::CatchBinding, Detail::None);
                ("", Detail::None)
            }
        };
        let start = self.add(block.start + 1, Kind::Caught, detail);
        self.errors.push((name, false));
        walk::walk_catch_clause(self, clause);
        if self.errors.pop().is_some_and(|(_, is_mentioned)| !is_mentioned) {
            self.sites[start].kind = Kind::IgnoringCatchStart;
            self.add(block.end - 1, end, detail);
        }
    }
}

impl<'a> Visit<'a> for Finder<'a> {
    fn visit_statement(&mut self, statement: &Statement<'a>) {
        match statement {
            Statement::WhileStatement(it) => self.walk_loop(statement, &it.body),
            Statement::DoWhileStatement(it) => self.walk_loop(statement, &it.body),
            Statement::ForStatement(it) => self.walk_loop(statement, &it.body),
            Statement::ForInStatement(it) => self.walk_loop(statement, &it.body),
            Statement::ForOfStatement(it) => self.walk_loop(statement, &it.body),
            _ => walk::walk_statement(self, statement),
        }
    }

    fn visit_function(&mut self, function: &Function<'a>, flags: ScopeFlags) {
        // A checkpoint would fail asm.js validation.
        if function.body.iter().flat_map(|body| &body.directives).any(|it| it.directive == "use asm") {
            return;
        }
        let name = function.id.as_ref().map(|id| id.name.as_str());
        let body = Body { name, repeats: function.r#async || function.generator, ..Body::default() };
        let entry = function.body.as_ref().map(|body| (after_directives(body), Kind::EntryInBlock));
        self.walk_body(function.span.start, body, entry, |it| walk::walk_function(it, function, flags));
    }

    fn visit_arrow_function_expression(&mut self, arrow: &ArrowFunctionExpression<'a>) {
        let entry = match arrow.get_function_body() {
            Some(body) => (after_directives(body), Kind::EntryInBlock),
            None => (arrow.body.span().start, Kind::EntryBeforeExpression),
        };
        let body = Body { repeats: arrow.r#async, ..Body::default() };
        self.walk_body(arrow.span.start, body, Some(entry), |it| walk::walk_arrow_function_expression(it, arrow));
    }

    fn visit_static_block(&mut self, block: &StaticBlock<'a>) {
        self.walk_body(block.span.start, Body::default(), None, |it| walk::walk_static_block(it, block));
    }

    fn visit_with_statement(&mut self, statement: &WithStatement<'a>) {
        let outer = replace(&mut self.body.may_declare, false);
        walk::walk_with_statement(self, statement);
        self.body.may_declare = outer;
    }

    fn visit_try_statement(&mut self, statement: &TryStatement<'a>) {
        let waits_before = self.body.waits;
        self.visit_block_statement(&statement.block);
        let end = if self.body.waits > waits_before { Kind::WaitingCatchEnd } else { Kind::IgnoringCatchEnd };
        if let Some(clause) = &statement.handler {
            self.walk_catch(clause, end);
        }
        if let Some(block) = &statement.finalizer {
            self.visit_block_statement(block);
        }
    }

    fn visit_identifier_reference(&mut self, reference: &IdentifierReference<'a>) {
        for (name, is_mentioned) in &mut self.errors {
            // What a direct `eval` mentions cannot be seen.
            *is_mentioned |= reference.name == *name || (reference.name == "eval" && !name.is_empty());
        }
    }

    fn visit_call_expression(&mut self, call: &CallExpression<'a>) {
        let (name, may_be_itself) = match &call.callee {
            Expression::Identifier(it) => (it.name.as_str(), true),
            Expression::StaticMemberExpression(it) => {
                (it.property.name.as_str(), matches!(it.object, Expression::ThisExpression(_)))
            }
            _ => ("", false),
        };
        self.body.repeats |= SCHEDULERS.contains(&name) || (may_be_itself && self.body.name == Some(name));
        if ITERATORS.contains(&name) {
            let callbacks = call.arguments.iter().filter_map(|it| it.as_expression()).filter(|it| is_function(it));
            self.loop_callbacks.extend(callbacks.map(|it| it.span().start));
        }
        walk::walk_call_expression(self, call);
    }

    fn visit_await_expression(&mut self, expression: &AwaitExpression<'a>) {
        let awaited = expression.argument.get_inner_expression();
        self.body.waits += u32::from(matches!(awaited, Expression::Identifier(_)) || awaited.is_member_expression());
        walk::walk_await_expression(self, expression);
    }

    fn visit_yield_expression(&mut self, expression: &YieldExpression<'a>) {
        self.body.yields += 1;
        walk::walk_yield_expression(self, expression);
    }

    fn visit_variable_declarator(&mut self, declarator: &VariableDeclarator<'a>) {
        if let Some(value) = &declarator.init {
            self.name_function(value, declarator.id.get_binding_identifier().map(|id| id.name.as_str()));
        }
        walk::walk_variable_declarator(self, declarator);
    }

    fn visit_object_property(&mut self, property: &ObjectProperty<'a>) {
        self.name_function(&property.value, key_name(&property.key));
        walk::walk_object_property(self, property);
    }

    fn visit_method_definition(&mut self, method: &MethodDefinition<'a>) {
        self.given_names.extend(key_name(&method.key).map(|name| (method.value.span.start, name)));
        walk::walk_method_definition(self, method);
    }
}

fn key_name<'a>(key: &PropertyKey<'a>) -> Option<&'a str> {
    match key {
        PropertyKey::StaticIdentifier(it) => Some(it.name.as_str()),
        _ => None,
    }
}

/// The sites in source order. `is_module` says that the program's top level is not the global scope.
pub fn find(program: &Program, is_module: bool) -> Vec<Site> {
    let mut finder = Finder::default();
    finder.body.may_declare = is_module;
    finder.visit_program(program);
    // Those at one offset stay in the order of the walk, so that what they open and close nests.
    finder.sites.sort_by_key(|site| site.offset);
    finder.sites
}
