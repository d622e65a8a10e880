//! The filters of the lists under `repository/` and `identity/`.

use flowshift_runtime::query::Column::*;
use flowshift_runtime::query::Comparison::*;

use super::Rule::*;
use super::{Filter, both};

pub const DEPLOYMENTS: &[Filter] = &[
    both("name", Is(Name)),
    both("nameLike", Like(Name)),
    both("category", Is(Category)),
    both("categoryNotEquals", IsNot(Category)),
    both("parentDeploymentId", Is(ParentDeployment)),
    both("parentDeploymentIdLike", Like(ParentDeployment)),
];

pub const DEFINITIONS: &[Filter] = &[
    both("key", Is(DefinitionKey)),
    both("keyLike", Like(DefinitionKey)),
    both("name", Is(Name)),
    both("nameLike", Like(Name)),
    both("nameLikeIgnoreCase", LikeIgnoringCase(Name)),
    both("category", Is(Category)),
    both("categoryLike", Like(Category)),
    both("categoryNotEquals", IsNot(Category)),
    both("resourceName", Is(Resource)),
    both("resourceNameLike", Like(Resource)),
    both("version", Number(DefinitionVersion, Equal)),
    both("suspended", Flag(Suspended)),
    both("latest", Only(Latest, true)),
    both("deploymentId", Is(Deployment)),
    both("parentDeploymentId", Is(ParentDeployment)),
    both("startableByUser", CandidateUser),
    both("tenantId", Is(Tenant)),
    both("tenantIdLike", Like(Tenant)),
];

pub const USERS: &[Filter] = &[
    both("id", Is(Id)),
    both("firstName", Is(FirstName)),
    both("firstNameLike", Like(FirstName)),
    both("lastName", Is(LastName)),
    both("lastNameLike", Like(LastName)),
    both("displayName", Is(Name)),
    both("displayNameLike", Like(Name)),
    both("email", Is(Email)),
    both("emailLike", Like(Email)),
    both("memberOfGroup", Is(Member)),
    both("tenantId", Is(Tenant)),
];

pub const GROUPS: &[Filter] = &[
    both("id", Is(Id)),
    both("name", Is(Name)),
    both("nameLike", Like(Name)),
    both("type", Is(Type)),
    both("member", Is(Member)),
];
