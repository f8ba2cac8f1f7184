//! Evaluates an XPath on a document.

use skep_types::Result;

use super::document::{Document, Kind, NodeId, ROOT};
use super::expression::{Expression, Operator, Step, Test};
use super::value::{Focus, Value};

impl<'a> Focus<'a> {
    pub fn root(document: &'a Document) -> Self {
        Self { document, node: ROOT, position: 1, size: 1 }
    }

    pub fn evaluate(self, expression: &'a Expression) -> Result<Value<'a>> {
        Ok(match expression {
            Expression::Number(number) => Value::Number(*number),
            Expression::Text(text) => Value::Text(text.into()),
            Expression::Root => Value::Nodes(self.document, vec![ROOT]),
            Expression::Context => Value::Nodes(self.document, vec![self.node]),
            Expression::Negative(operand) => Value::Number(-self.evaluate(operand)?.number()),
            Expression::Call(function, arguments) => {
                let values = arguments.iter().map(|argument| self.evaluate(argument));
                function(self, &values.collect::<Result<Vec<_>>>()?)?
            }
            Expression::Chain(first, rest) => {
                let apply = |left, (operator, right): &'a _| self.apply(left, *operator, right);
                rest.iter().try_fold(self.evaluate(first)?, apply)?
            }
            Expression::Filter(nodes, predicates) => {
                let mut nodes = self.evaluate(nodes)?.nodes()?.to_vec();
                self.filter(&mut nodes, predicates)?;
                Value::Nodes(self.document, nodes)
            }
            Expression::Path(start, steps) => {
                let start = self.evaluate(start)?.nodes()?.to_vec();
                let nodes = steps.iter().try_fold(start, |nodes, step| self.step(&nodes, step))?;
                Value::Nodes(self.document, nodes)
            }
        })
    }

    fn apply(self, left: Value, operator: Operator, right: &'a Expression) -> Result<Value<'a>> {
        let right = || self.evaluate(right);
        Ok(match operator {
            Operator::Or => Value::Boolean(left.boolean() || right()?.boolean()),
            Operator::And => Value::Boolean(left.boolean() && right()?.boolean()),
            Operator::Add => Value::Number(left.number() + right()?.number()),
            Operator::Subtract => Value::Number(left.number() - right()?.number()),
            Operator::Multiply => Value::Number(left.number() * right()?.number()),
            Operator::Divide => Value::Number(left.number() / right()?.number()),
            Operator::Remainder => Value::Number(left.number() % right()?.number()),
            Operator::Union => {
                let mut nodes = [left.nodes()?, right()?.nodes()?].concat();
                put_in_order(&mut nodes);
                Value::Nodes(self.document, nodes)
            }
            comparison => Value::Boolean(compare(&left, comparison, &right()?)),
        })
    }

    fn step(self, from: &[NodeId], step: &'a Step) -> Result<Vec<NodeId>> {
        let (mut all, mut found) = (Vec::new(), Vec::new());
        for &node in from {
            step.axis.walk(self.document, node, &mut found);
            found.retain(|&id| self.passes(id, step));
            self.filter(&mut found, &step.predicates)?;
            all.append(&mut found);
            // Many nodes can lead to the same ones.
            if all.len() > 2 * self.document.nodes.len() {
                put_in_order(&mut all);
            }
        }
        put_in_order(&mut all);
        Ok(all)
    }

    fn passes(self, id: NodeId, step: &Step) -> bool {
        let kind = self.document.nodes[id].kind;
        match &step.test {
            Test::AnyNode => true,
            Test::Kind(wanted) => kind == *wanted,
            Test::Instruction(name) => kind == Kind::Instruction && self.document.name(id) == name,
            _ if kind != step.axis.named_kind() => false,
            Test::AnyName => true,
            Test::LocalName(name) => self.document.local_name(id) == name,
            Test::WholeName(name) => self.document.name(id) == name,
            Test::Prefixed => false,
        }
    }

    fn filter(self, nodes: &mut Vec<NodeId>, predicates: &'a [Expression]) -> Result<()> {
        for predicate in predicates {
            let (size, mut kept) = (nodes.len(), 0);
            for position in 1..=size {
                let node = nodes[position - 1];
                nodes[kept] = node;
                kept += usize::from(
                    match (Self { node, position, size, ..self }).evaluate(predicate)? {
                        // Hive drops a position's fraction.
                        Value::Number(number) => number as usize == position,
                        value => value.boolean(),
                    },
                );
            }
            nodes.truncate(kept);
        }
        Ok(())
    }
}

fn put_in_order(nodes: &mut Vec<NodeId>) {
    nodes.sort_unstable();
    nodes.dedup();
}

/// Nodes compare as any one of them does, except with a truth value.
fn compare(left: &Value, operator: Operator, right: &Value) -> bool {
    use Value::{Boolean, Nodes, Text};
    let equality = |equal: bool| equal == (operator == Operator::Equal);
    let is_equality = matches!(operator, Operator::Equal | Operator::NotEqual);
    match (left, right) {
        (Nodes(..), Boolean(_)) | (Boolean(_), Nodes(..)) => {
            compare(&Boolean(left.boolean()), operator, &Boolean(right.boolean()))
        }
        (Nodes(document, nodes), _) => {
            nodes.iter().any(|&id| compare(&Text(document.text(id)), operator, right))
        }
        (_, Nodes(document, nodes)) => {
            nodes.iter().any(|&id| compare(left, operator, &Text(document.text(id))))
        }
        (Boolean(_), _) | (_, Boolean(_)) if is_equality => {
            equality(left.boolean() == right.boolean())
        }
        (Text(left), Text(right)) if is_equality => equality(left == right),
        _ => match operator {
            Operator::Less => left.number() < right.number(),
            Operator::LessOrEqual => left.number() <= right.number(),
            Operator::Greater => left.number() > right.number(),
            Operator::GreaterOrEqual => left.number() >= right.number(),
            _ => equality(left.number() == right.number()),
        },
    }
}
