//! A stretch of a request that is judged, and withheld, as one.

/// What a [`Part`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PartKind {
    /// What a tool returned.
    ToolResult,
    /// An attached text, or its name.
    Document,
    /// A search result.
    SearchResult,
    /// A tool's description, with those of its parameters.
    ToolDescription,
    /// A message, item or block of a kind that we do not know. All its text counts as outside text.
    UnknownShape,
    /// What the person wrote.
    UserMessage,
    /// What the application wrote.
    SystemPrompt,
}

impl PartKind {
    /// Its name in the journal.
    pub fn name(self) -> &'static str {
        match self {
            Self::ToolResult => "tool_result",
            Self::Document => "document",
            Self::SearchResult => "search_result",
            Self::ToolDescription => "tool_description",
            Self::UnknownShape => "unknown_shape",
            Self::UserMessage => "user_message",
            Self::SystemPrompt => "system_prompt",
        }
    }
}

/// Some strings of a request that belong together, so that an order split among them is seen.
#[derive(Debug)]
pub struct Part {
    /// What it is.
    pub kind: PartKind,
    /// Whether this turn brings it. Otherwise it is history, which the client will keep sending.
    pub is_latest: bool,
    pub(crate) pieces: Vec<Piece>,
}

/// A value of the document, by its node.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Piece {
    Text(usize),
    Key(usize),
    /// Text in base64, perhaps as a data URL.
    Encoded(usize),
    /// A tool's name, whose replacement must be a name too.
    Name(usize),
    /// A string that is judged, and is not overwritten by itself.
    Kept(usize),
    /// No text, but a value that this JSON replaces when the part is withheld.
    Whole(usize, &'static str),
}

impl Piece {
    pub fn node(self) -> usize {
        match self {
            Self::Text(node) | Self::Key(node) | Self::Encoded(node) | Self::Name(node) => node,
            Self::Kept(node) | Self::Whole(node, _) => node,
        }
    }

    pub fn has_text(self) -> bool {
        !matches!(self, Self::Whole(..))
    }
}
