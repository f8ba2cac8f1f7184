//! What an XPath gives, and where it is evaluated.

use std::borrow::Cow;

use skep_types::{Error, Result};

use super::document::{Document, NodeId, is_blank};

pub enum Value<'a> {
    /// In document order, and each once.
    Nodes(&'a Document, Vec<NodeId>),
    Boolean(bool),
    Number(f64),
    Text(Cow<'a, str>),
}

impl<'a> Value<'a> {
    pub fn boolean(&self) -> bool {
        match self {
            Self::Nodes(_, nodes) => !nodes.is_empty(),
            Self::Boolean(truth) => *truth,
            Self::Number(number) => *number != 0.0 && !number.is_nan(),
            Self::Text(text) => !text.is_empty(),
        }
    }

    pub fn number(&self) -> f64 {
        match self {
            Self::Boolean(truth) => f64::from(*truth),
            Self::Number(number) => *number,
            _ => {
                let text = self.text();
                let text = text.trim_matches(is_blank);
                let is_plain = text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'-'));
                text.parse().ok().filter(|_| is_plain).unwrap_or(f64::NAN)
            }
        }
    }

    pub fn text(&self) -> Cow<'a, str> {
        match self {
            Self::Nodes(document, nodes) => {
                nodes.first().map_or("".into(), |&id| document.text(id))
            }
            Self::Boolean(truth) => truth.to_string().into(),
            Self::Number(f64::INFINITY) => "Infinity".into(),
            Self::Number(f64::NEG_INFINITY) => "-Infinity".into(),
            // The sum drops the sign of a zero.
            Self::Number(number) => (number + 0.0).to_string().into(),
            Self::Text(text) => text.clone(),
        }
    }

    pub fn nodes(&self) -> Result<&[NodeId]> {
        match self {
            Self::Nodes(_, nodes) => Ok(nodes),
            _ => Err(Error::execution(format!("'{:.20}' stands where nodes must", self.text()))),
        }
    }
}

/// Where an expression is evaluated: at a node that is so far, from 1, in a list of some size.
#[derive(Clone, Copy)]
pub struct Focus<'a> {
    pub document: &'a Document,
    pub node: NodeId,
    pub position: usize,
    pub size: usize,
}

pub type Function = for<'a> fn(Focus<'a>, &[Value<'a>]) -> Result<Value<'a>>;
