//! Seeded choices.

pub struct Dice(fastrand::Rng);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.0.u32(..limit as u32) as usize
    }

    pub fn one_of<'a, T>(&mut self, choices: &'a [T]) -> &'a T {
        &choices[self.below(choices.len())]
    }

    /// One of the choices, which have `¦` between them.
    pub fn pick<'a>(&mut self, choices: &'a str) -> &'a str {
        let choices: Vec<_> = choices.split('¦').collect();
        choices[self.below(choices.len())]
    }

    /// From one to `most` results of `make`, joined.
    pub fn some(
        &mut self,
        most: usize,
        separator: &str,
        make: impl Fn(&mut Self) -> String,
    ) -> String {
        (0..=self.below(most))
            .map(|_| make(self))
            .collect::<Vec<_>>()
            .join(separator)
    }

    /// A command that prints a few short lines.
    pub fn input(&mut self) -> String {
        let word = |dice: &mut Self| {
            dice.pick("a¦b¦ab¦ba¦aab¦B¦é¦1¦10¦-2¦2.5¦1e2¦3K¦x,y¦,¦")
                .into()
        };
        format!(
            "printf '%s\\n' {}",
            self.some(8, " ", |dice| format!("'{}'", dice.some(4, " ", word)))
        )
    }

    /// A command that prints untidy text: with tabs, repeats, empty lines, and maybe no last newline.
    pub fn untidy_input(&mut self) -> String {
        let piece = |dice: &mut Self| {
            dice.pick(r"a¦a¦b¦A¦word¦Two.¦é¦7¦10¦-2¦,¦ ¦ ¦  ¦\t¦\n¦\n¦\n¦\n\n¦a\na\n¦b\n")
                .into()
        };
        format!(
            "printf -- '{}{}'",
            self.some(30, "", piece),
            self.pick(r"\n¦\n¦\n¦")
        )
    }

    /// An extended regular expression.
    pub fn regex(&mut self, depth: usize) -> String {
        let piece = |dice: &mut Self| match dice.below(8) {
            0 if depth > 0 => format!("({}){}", dice.regex(depth - 1), dice.pick("¦¦*¦?")),
            _ => format!(
                "{}{}",
                dice.pick("a¦b¦ ¦.¦é¦1¦[ab]¦[^a ]¦[[:digit:]]¦\\w"),
                dice.pick("¦¦¦*¦+¦?¦{2}¦{1,2}")
            ),
        };
        let anchors = if depth == 2 {
            (self.pick("¦¦¦^"), self.pick("¦¦¦$"))
        } else {
            ("", "")
        };
        format!(
            "{}{}{}",
            anchors.0,
            self.some(2, "|", |dice| dice.some(3, "", piece)),
            anchors.1
        )
    }
}
