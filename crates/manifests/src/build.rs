//! The objects that are deployed together, indexed so that references cost no search.

use foldhash::HashMap;
use lockgate_yaml::Node;

use crate::Version;
use crate::fields::Fields;
use crate::object::{Object, Pod};
use crate::selector::Selector;

pub(crate) struct Build<'a> {
    pub objects: Vec<Object<'a>>,
    /// The release that the user or the spec named.
    pub target: Option<Version>,
    /// Part of it was not rendered, so what seems missing may be there.
    pub partial: bool,
    by_kind: HashMap<&'a str, Vec<usize>>,
    by_name: HashMap<(&'a str, &'a str), Vec<usize>>,
    by_pod_label: HashMap<(&'a str, &'a str), Vec<usize>>,
    workloads: Vec<usize>,
}

impl<'a> Build<'a> {
    pub fn new(
        nodes: impl IntoIterator<Item = &'a Node<'a>>,
        target: Option<Version>,
        partial: bool,
    ) -> Self {
        let mut build = Self {
            objects: Vec::new(),
            target,
            partial,
            by_kind: HashMap::default(),
            by_name: HashMap::default(),
            by_pod_label: HashMap::default(),
            workloads: Vec::new(),
        };
        for (index, node) in nodes.into_iter().enumerate() {
            let object = Object::new(index, node);
            build.by_kind.entry(object.kind).or_default().push(index);
            build.by_name.entry((object.kind, object.name)).or_default().push(index);
            if let Some(pod) = object.pod {
                build.workloads.push(index);
                for label in pod.labels().map_or(&[][..], Node::entries) {
                    build.by_pod_label.entry((label.name(), label.value.word(""))).or_default().push(index);
                }
            }
            build.objects.push(object);
        }
        build
    }

    pub fn version(&self) -> Version {
        self.target.unwrap_or(Version::DEFAULT)
    }

    fn listed<'s>(&'s self, indices: Option<&'s Vec<usize>>) -> impl Iterator<Item = &'s Object<'a>> {
        indices.into_iter().flatten().map(|&index| &self.objects[index])
    }

    pub fn of_kind<'s>(&'s self, kind: &str) -> impl Iterator<Item = &'s Object<'a>> + use<'s, 'a> {
        self.listed(self.by_kind.get(kind))
    }

    pub fn all<'s>(
        &'s self,
        group: &'s str,
        kind: &str,
    ) -> impl Iterator<Item = &'s Object<'a>> + use<'s, 'a> {
        self.of_kind(kind).filter(move |object| object.group == group)
    }

    /// Those of that kind and name which an object in `namespace` could mean.
    pub fn find(
        &self,
        kind: &'a str,
        name: &'a str,
        namespace: &'a str,
    ) -> impl Iterator<Item = &Object<'a>> {
        self.listed(self.by_name.get(&(kind, name))).filter(move |object| object.may_be_in(namespace))
    }

    pub fn workloads(&self) -> impl Iterator<Item = (&Object<'a>, Pod<'a>)> {
        self.listed(Some(&self.workloads)).filter_map(|object| Some((object, object.pod?)))
    }

    /// The workloads whose Pods a selector in `namespace` selects.
    pub fn selected(&self, selector: Selector<'a>, namespace: &str) -> Vec<(&Object<'a>, Pod<'a>)> {
        let carriers = selector.asked().map(|it| self.by_pod_label.get(&(it.name(), it.value.word(""))));
        let fewest = carriers.min_by_key(|carriers| carriers.map_or(0, Vec::len));
        self.listed(fewest.unwrap_or(Some(&self.workloads)))
            .filter_map(|object| Some((object, object.pod?)))
            .filter(|(object, pod)| object.may_be_in(namespace) && selector.matches(pod.labels()))
            .collect()
    }
}
