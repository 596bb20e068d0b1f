//! The audit log: who did what, in which request. It holds no code, token or password.
//!
//! An entry is written in the transaction of what it records, and holds names rather than keys,
//! so that it outlasts a project and says where a user was at the time.

use sea_orm::ActiveValue::{NotSet, Set};
use sea_orm::{ConnectionTrait, EntityTrait};

use super::now;
use super::tables::audit_entry::{ActiveModel, Entity};
use super::tables::{team, user};
use crate::error::Result;
use crate::request_id;

/// Records `action`. In a request, `user_id` is who acts; in a command, whom it concerns.
pub(crate) async fn record(
    db: &impl ConnectionTrait,
    user_id: Option<i64>,
    action: &'static str,
    detail: impl Into<String>,
) -> Result<()> {
    let (mut user, mut team) = (None, None);
    if let Some(id) = user_id {
        user = user::Entity::find_by_id(id).one(db).await?;
    }
    if let Some(user) = &user {
        team = team::Entity::find_by_id(user.team_id).one(db).await?;
    }
    let row = ActiveModel {
        id: NotSet,
        created_at: Set(now()),
        team: Set(team.map(|team| team.name)),
        user_name: Set(user.map(|user| user.name)),
        action: Set(action.to_owned()),
        detail: Set(detail.into()),
        request_id: Set(request_id::current()),
    };
    Entity::insert(row).exec_without_returning(db).await?;
    Ok(())
}

/// The entries of a team and a user from a time on, where these are given, the newest first.
#[cfg(feature = "server")]
pub(crate) async fn newest(
    store: &super::Store,
    team: Option<String>,
    user: Option<String>,
    since: Option<i64>,
    most: u64,
) -> Result<Vec<super::tables::audit_entry::Model>> {
    use sea_orm::{ColumnTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait};

    use super::tables::audit_entry::Column;

    let query = Entity::find()
        .apply_if(team, |it, team| it.filter(Column::Team.eq(team)))
        .apply_if(user, |it, user| it.filter(Column::UserName.eq(user)))
        .apply_if(since, |it, since| it.filter(Column::CreatedAt.gte(since)))
        .order_by_desc(Column::Id);
    Ok(query.limit(most).all(&store.db).await?)
}
