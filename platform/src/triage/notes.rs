//! What a model adds to an explanation, a fix or a verification. Each is asked for once.

use goosy_protocol::{Advisory, Explanation, ModelNote};
use goosy_triage::{Case, Prompt, Rewrite};

use super::Session;
use crate::error::Result;

impl Session {
    /// A paragraph about a finding, from its explanation alone.
    pub(crate) async fn on_finding(self, explained: &Explanation) -> Result<Box<ModelNote>> {
        let Explanation {
            explanation,
            remediation,
            ..
        } = explained;
        self.paragraph(&format!("{explanation}\nRemedy: {remediation}"))
            .await
    }

    /// A paragraph about an advisory, from its record alone.
    pub(crate) async fn on_advisory(self, advisory: &Advisory) -> Result<Box<ModelNote>> {
        const MAX_PACKAGES: usize = 20;
        let Advisory {
            id,
            summary,
            severity,
            details,
            ..
        } = advisory;
        let cwe = advisory.cwe.iter().map(|cwe| format!("CWE-{cwe}"));
        let names = Vec::from_iter(advisory.aliases.iter().cloned().chain(cwe)).join(", ");
        let affected = advisory.affected.iter().take(MAX_PACKAGES).map(|it| {
            let (versions, fixed) = (it.versions.join(" or "), it.fixed_versions.join(", "));
            format!(
                "Affects {} ({}): {versions}. Fixed in: {fixed}\n",
                it.package, it.ecosystem
            )
        });
        let withdrawn = advisory
            .withdrawn
            .as_ref()
            .map_or("", |_| " It has been withdrawn.");
        let affected = String::from_iter(affected);
        self.paragraph(&format!(
            "{id} ({names}), rated {severity}: {summary}{withdrawn}\n{affected}{details}"
        ))
        .await
    }

    /// A change to the finding's file that is yet to be checked.
    pub(crate) async fn rewrite(
        self,
        case: &Case<'_>,
    ) -> Result<(Option<Rewrite>, Box<ModelNote>)> {
        let file = case
            .code
            .get(&case.finding.path)
            .cloned()
            .unwrap_or_default();
        let read = move |reply: &str, _: &Prompt| Rewrite::parse(reply, &file);
        let (rewrite, mut note) = self.once(case.fix(), read).await?;
        note.text = rewrite.as_ref().map(|it| it.note.clone());
        Ok((rewrite, note))
    }

    /// A proof of concept that is yet to be reviewed.
    pub(crate) async fn script(self, prompt: Prompt) -> Result<(Option<String>, Box<ModelNote>)> {
        self.once(prompt, |reply, _| goosy_triage::script(reply))
            .await
    }

    async fn paragraph(self, facts: &str) -> Result<Box<ModelNote>> {
        let (text, mut note) = self
            .once(Prompt::paragraph(facts), goosy_triage::paragraph)
            .await?;
        note.text = text;
        Ok(note)
    }

    /// In a task, so that a caller who hangs up cannot leave a request paid for and not kept.
    async fn once<T: Send + 'static>(
        self,
        prompt: Prompt,
        read: impl Fn(&str, &Prompt) -> Result<T, &'static str> + Send + Sync + 'static,
    ) -> Result<(Option<T>, Box<ModelNote>)> {
        let model = self.model.name.clone();
        let asking = async move {
            self.ask(&self.model, &prompt, |reply| read(reply, &prompt))
                .await
        };
        let asked = tokio::spawn(asking).await??;
        let failure = asked.answer.as_ref().err().map(|miss| miss.why.clone());
        let note = ModelNote {
            model,
            text: None,
            failure,
            bill: asked.bill,
        };
        Ok((asked.answer.ok(), Box::new(note)))
    }
}
