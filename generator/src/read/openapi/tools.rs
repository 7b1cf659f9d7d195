//! One operation as a tool.

use super::bodies::BodyReader;
use super::document::Document;
use super::names::OperationNames;
use super::operation::{Location, Operation};
use super::paths::Endpoint;
use super::placed::Fields;
use super::schemas::SchemaReader;
use super::withheld::Withheld;
use super::{paragraphs, parameters, replies, servers};
use crate::components::{BODY, Components};
use crate::definition::{Definition, Part, WrittenAt};
use crate::diagnostic::{Diagnostic, quoted};
use crate::read::fields::must_be;
use crate::source_id::SourceId;

pub struct ToolReader<'d, 'a> {
    document: &'d Document<'a>,
    source: &'d SourceId,
    schemas: SchemaReader<'d, 'a>,
    withheld: Withheld<'d>,
}

impl<'d, 'a> ToolReader<'d, 'a> {
    pub fn new(
        document: &'d Document<'a>,
        source: &'d SourceId,
        fixed: &'d [(Location, String)],
    ) -> Self {
        Self {
            document,
            source,
            schemas: SchemaReader::new(document),
            withheld: Withheld::new(document, fixed),
        }
    }

    pub fn into_components(self) -> Components {
        self.schemas.into_components()
    }

    pub fn read(
        &mut self,
        endpoint: &Endpoint<'a>,
        names: &OperationNames,
    ) -> Result<(Definition, Operation), Diagnostic> {
        self.check(endpoint)?;
        let (document, schemas) = (self.document, &mut self.schemas);
        let declared = parameters::declared(document, endpoint)?;
        let in_path = declared.iter().filter(|one| one.place == "path");
        let path = endpoint.template(&in_path.map(|one| one.name).collect::<Vec<_>>());
        let mut arguments = parameters::arguments(
            document,
            schemas,
            endpoint,
            &path,
            &declared,
            &self.withheld,
        )?;
        let body = BodyReader { document, schemas }.read(endpoint, &declared)?;
        parameters::tell_apart(&mut arguments, body.as_ref().map(|_| BODY));
        let replies = replies::read(document, schemas, endpoint);

        let mut operation = Operation {
            method: endpoint.method.to_ascii_uppercase(),
            path,
            server: servers::of_endpoint(endpoint),
            parameters: Vec::new(),
            body: None,
            accept: replies.accept,
            reply: replies.kind,
        };
        let mut fields = Fields::default();
        for one in arguments {
            fields.add(&one.parameter.argument, one.schema, one.is_required);
            operation.parameters.push(one.parameter);
        }
        if let Some(argument) = body {
            fields.add(BODY, argument.schema, argument.is_required);
            operation.body = Some(argument.body);
        }

        let input = fields.finish(&endpoint.node, true);
        let mut origins = vec![(Part::Input, input.origins)];
        let description = description(endpoint, &operation);
        let mut definition =
            Definition::new(&names.tool, self.source.clone(), &description, input.schema);
        if let Some(output) = replies.schema {
            definition.output_schema = Some(output.schema);
            origins.push((Part::Output, output.origins));
        }
        definition.source_name.clone_from(&names.own);
        definition.read_only = super::only_reads(endpoint.method);
        definition.destructive = endpoint.method == "delete";
        let written_at = WrittenAt::Operation {
            document: document.place(""),
            pointer: endpoint.node.pointer.clone(),
            origins,
        };
        Ok((definition.written_at(written_at), operation))
    }

    fn check(&self, endpoint: &Endpoint) -> Result<(), Diagnostic> {
        let node = &endpoint.node;
        if !node.value.is_object() {
            let message = must_be("an operation", "an object", node.value);
            return Err(self.document.fault(node, message));
        }
        if node.text("$ref").is_some() {
            let fault = self
                .document
                .fault(node, "an operation can't be a reference");
            return Err(fault.with_help("write it here, or refer to its whole path item"));
        }
        if !endpoint.path.starts_with('/') {
            let message = format!("the path {} doesn't start with `/`", quoted(endpoint.path));
            return Err(self
                .document
                .place("/paths")
                .key_fault(endpoint.path, message));
        }
        Ok(())
    }
}

fn description(endpoint: &Endpoint, operation: &Operation) -> String {
    let node = &endpoint.node;
    let keys = ["summary", "description"];
    let mut said = paragraphs(keys.map(|key| node.text(key)));
    if said.is_empty() {
        let of_path = |key| endpoint.path_items.iter().rev().find_map(|it| it.text(key));
        said = paragraphs(keys.map(of_path));
    }
    // A short listing shows only the start.
    if node.flag("deprecated") == Some(true) {
        said.insert_str(
            0,
            if said.is_empty() {
                "Deprecated."
            } else {
                "Deprecated: "
            },
        );
    }
    let request = format!("{} {}", operation.method, operation.path);
    paragraphs([Some(said.as_str()), Some(&request)])
}
