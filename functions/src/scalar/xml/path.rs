//! The syntax of XPath 1.0.

use skep_types::{Error, Result};

use super::axis::Axis;
use super::document::{Kind, continues_name, is_blank, starts_name};
use super::expression::{Expression, Operator, Step, Test};
use super::library;

/// Of brackets. Reading and evaluating a path both recurse over them.
const DEEPEST: usize = 50;

/// From the loosest to the tightest. Hive takes a blank before a `=`.
const LEVELS: [&[(&str, Operator)]; 7] = {
    use Operator::*;
    [
        &[("or", Or)],
        &[("and", And)],
        &[("=", Equal), ("!=", NotEqual), ("! =", NotEqual)],
        &[
            ("<=", LessOrEqual),
            ("< =", LessOrEqual),
            ("<", Less),
            (">=", GreaterOrEqual),
            ("> =", GreaterOrEqual),
            (">", Greater),
        ],
        &[("+", Add), ("-", Subtract)],
        &[("*", Multiply), ("div", Divide), ("mod", Remainder)],
        &[("|", Union)],
    ]
};

impl Step {
    fn any_node(axis: Axis) -> Self {
        Self { axis, test: Test::AnyNode, predicates: Vec::new() }
    }

    fn is_any_node(&self, axis: Axis) -> bool {
        self.axis == axis && self.test == Test::AnyNode && self.predicates.is_empty()
    }
}

/// Gives nothing for text that is no path.
pub fn parse(text: &str) -> Result<Option<Expression>> {
    let mut parser = Parser { rest: text, depth: 0, positions: 0, refusal: None };
    let expression = parser.expression().filter(|_| parser.peek().is_empty());
    parser.refusal.map_or(Ok(expression), Err)
}

struct Parser<'a> {
    rest: &'a str,
    depth: usize,
    /// How often a position has been asked for, by a number or by a function.
    positions: usize,
    /// Why a path that Hive would evaluate cannot be.
    refusal: Option<Error>,
}

impl<'a> Parser<'a> {
    fn peek(&mut self) -> &'a str {
        self.rest = self.rest.trim_start_matches(is_blank);
        self.rest
    }

    fn take(&mut self, token: &str) -> bool {
        let is_word = token.starts_with(starts_name);
        let after = self.peek().strip_prefix(token);
        let after = after.filter(|after| !(is_word && after.starts_with(continues_name)));
        after.map(|after| self.rest = after).is_some()
    }

    fn expect(&mut self, token: &str) -> Option<()> {
        self.take(token).then_some(())
    }

    fn take_while(&mut self, accepts: impl Fn(char) -> bool) -> &'a str {
        let taken;
        let length = self.rest.find(|c| !accepts(c)).unwrap_or(self.rest.len());
        (taken, self.rest) = self.rest.split_at(length);
        taken
    }

    fn name(&mut self) -> Option<&'a str> {
        self.peek().starts_with(starts_name).then(|| self.take_while(continues_name))
    }

    /// Takes a name and `token`, or else nothing.
    fn name_before(&mut self, token: &str, accepts: fn(&str) -> bool) -> Option<&'a str> {
        let start = self.rest;
        let name = self.name().filter(|name| accepts(name) && self.take(token));
        if name.is_none() {
            self.rest = start;
        }
        name
    }

    fn quoted(&mut self) -> Option<String> {
        let quote = self.peek().chars().next().filter(|c| matches!(c, '"' | '\''))?;
        let text;
        (text, self.rest) = self.rest[1..].split_once(quote)?;
        Some(text.into())
    }

    fn refuse<T>(&mut self, error: Error) -> Option<T> {
        self.refusal = Some(error);
        None
    }

    fn expression(&mut self) -> Option<Expression> {
        if self.depth > DEEPEST {
            return self
                .refuse(Error::semantic(format!("an XPath may nest at most {DEEPEST} deep")));
        }
        self.depth += 1;
        let expression = self.level(0);
        self.depth -= 1;
        expression
    }

    fn level(&mut self, level: usize) -> Option<Expression> {
        let Some(operators) = LEVELS.get(level) else { return self.path() };
        // A minus binds less tightly than the last level only.
        let is_negative = level + 1 == LEVELS.len() && self.take("-");
        let (mut first, mut rest) = (self.level(level + 1)?, Vec::new());
        while let Some((_, operator)) = operators.iter().find(|(token, _)| self.take(token)) {
            rest.push((*operator, self.level(level + 1)?));
        }
        if !rest.is_empty() {
            first = Expression::Chain(first.into(), rest);
        }
        Some(if is_negative { Expression::Negative(first.into()) } else { first })
    }

    fn path(&mut self) -> Option<Expression> {
        let (mut steps, positions) = (Vec::new(), self.positions);
        let next = self.peek();
        let after_point = next.strip_prefix('.').unwrap_or(next);
        let start = if let Some(after) = next.strip_prefix('/') {
            let starts_step = |c| starts_name(c) || "/.@*".contains(c);
            if !after.trim_start_matches(is_blank).starts_with(starts_step) {
                self.rest = after;
            }
            Expression::Root
        } else if after_point.starts_with(|c: char| c.is_ascii_digit()) {
            let digits = self.take_while(|c| c.is_ascii_digit() || c == '.');
            return digits.parse().ok().map(Expression::Number);
        } else if next.starts_with(['"', '\'']) {
            return self.quoted().map(Expression::Text);
        } else if self.take("$") {
            return self.refuse(Error::semantic("an XPath has no variables"));
        } else if self.take("(") {
            let inner = self.expression()?;
            self.expect(")")?;
            self.filter(inner)?
        } else if let Some(name) = self.name_before("(", |name| node_type(name).is_none()) {
            let call = self.call(name)?;
            self.filter(call)?
        } else {
            steps.push(self.step()?);
            Expression::Context
        };
        loop {
            if self.take("//") {
                steps.push(Step::any_node(Axis::DescendantOrSelf));
            } else if !self.take("/") {
                break;
            }
            steps.push(self.step()?);
        }
        if self.positions == positions {
            search_by_whole_name(&start, &mut steps);
        }
        Some(if steps.is_empty() { start } else { Expression::Path(start.into(), steps) })
    }

    fn call(&mut self, name: &str) -> Option<Expression> {
        if library::UNSUPPORTED.contains(&name) {
            return self.refuse(Error::unsupported(format_args!("{name}() in an XPath")));
        }
        self.positions += usize::from(matches!(name, "position" | "last"));
        let mut arguments = Vec::new();
        while !self.take(")") {
            if !arguments.is_empty() {
                self.expect(",")?;
            }
            arguments.push(self.expression()?);
        }
        library::call(name, arguments)
    }

    fn filter(&mut self, nodes: Expression) -> Option<Expression> {
        let predicates = self.predicates()?;
        Some(if predicates.is_empty() {
            nodes
        } else {
            Expression::Filter(nodes.into(), predicates)
        })
    }

    fn predicates(&mut self) -> Option<Vec<Expression>> {
        let mut predicates = Vec::new();
        while self.take("[") {
            let predicate = self.expression()?;
            self.positions += usize::from(matches!(predicate, Expression::Number(_)));
            predicates.push(predicate);
            self.expect("]")?;
        }
        Some(predicates)
    }

    fn step(&mut self) -> Option<Step> {
        if self.take("..") {
            return Some(Step::any_node(Axis::Parent));
        }
        if self.take(".") {
            return Some(Step::any_node(Axis::Itself));
        }
        let axis = match self.name_before("::", |_| true) {
            Some(name) => Axis::named(name)?,
            None if self.take("@") => Axis::Attribute,
            None => Axis::Child,
        };
        Some(Step { axis, test: self.test()?, predicates: self.predicates()? })
    }

    fn test(&mut self) -> Option<Test> {
        if self.take("*") {
            return Some(Test::AnyName);
        }
        let name = self.name()?;
        if self.take(":") {
            return (self.take("*") || self.name().is_some()).then_some(Test::Prefixed);
        }
        if !self.take("(") {
            return Some(Test::LocalName(name.into()));
        }
        let test = match (node_type(name)?, self.quoted()) {
            (Test::Kind(Kind::Instruction), Some(target)) => Test::Instruction(target),
            (test, None) => test,
            _ => return None,
        };
        self.expect(")").map(|()| test)
    }
}

fn node_type(name: &str) -> Option<Test> {
    Some(match name {
        "node" => Test::AnyNode,
        "text" => Test::Kind(Kind::Text),
        "comment" => Test::Kind(Kind::Comment),
        "processing-instruction" => Test::Kind(Kind::Instruction),
        _ => return None,
    })
}

/// In Hive a path that is only a search, such as `//b` or `.//b[@k]`, does not find `<x:b>`, though
/// every other path does.
fn search_by_whole_name(start: &Expression, steps: &mut [Step]) {
    let search = match (start, steps) {
        (Expression::Root, search) => search,
        (Expression::Context, [first, search @ ..]) if first.is_any_node(Axis::Itself) => search,
        _ => return,
    };
    let last = match search {
        [all, last] if all.is_any_node(Axis::DescendantOrSelf) && last.axis == Axis::Child => last,
        [last] if matches!(last.axis, Axis::Descendant | Axis::DescendantOrSelf) => last,
        _ => return,
    };
    if let Test::LocalName(name) = &mut last.test {
        last.test = Test::WholeName(std::mem::take(name));
    }
}
