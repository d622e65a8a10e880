//! The rows that are read. A runtime table and its history table share a type.

use flowshift_engine::Name;

use super::cells::{Binary, ByteArray, Double, WallTime, row};

/// `SUSPENSION_STATE_` of a suspended row.
const SUSPENDED: Option<i64> = Some(2);

row! {
    /// Enough of an execution to tell which instances there are.
    ExecutionHead {
        id: Name = "ID_",
        instance: Option<Name> = "PROC_INST_ID_",
        root: Option<Name> = "ROOT_PROC_INST_ID_",
        definition: Option<Name> = "PROC_DEF_ID_",
    }
}

row! {
    Execution {
        id: Name = "ID_",
        revision: Option<i64> = "REV_",
        instance: Name = "PROC_INST_ID_",
        root: Name = "ROOT_PROC_INST_ID_",
        parent: Option<Name> = "PARENT_ID_",
        super_execution: Option<Name> = "SUPER_EXEC_",
        definition: Name = "PROC_DEF_ID_",
        element: Option<Name> = "ACT_ID_",
        active: bool = "IS_ACTIVE_",
        scope: bool = "IS_SCOPE_",
        event_scope: bool = "IS_EVENT_SCOPE_",
        multi_instance_root: bool = "IS_MI_ROOT_",
        suspension: Option<i64> = "SUSPENSION_STATE_",
        tenant: Option<Name> = "TENANT_ID_",
        name: Option<Name> = "NAME_",
        business_key: Option<Name> = "BUSINESS_KEY_",
        business_status: Option<Name> = "BUSINESS_STATUS_",
        start_element: Option<Name> = "START_ACT_ID_",
        started: Option<WallTime> = "START_TIME_",
        start_user: Option<Name> = "START_USER_ID_",
        locked_until: Option<WallTime> = "LOCK_TIME_",
        callback_type: Option<Name> = "CALLBACK_TYPE_",
        reference_type: Option<Name> = "REFERENCE_TYPE_",
    }
}

impl Execution {
    pub fn is_instance(&self) -> bool {
        self.id == self.instance
    }

    pub fn is_suspended(&self) -> bool {
        self.suspension == SUSPENDED
    }
}

row! {
    PastInstance {
        id: Name = "ID_",
        definition: Name = "PROC_DEF_ID_",
        super_instance: Option<Name> = "SUPER_PROCESS_INSTANCE_ID_",
        tenant: Option<Name> = "TENANT_ID_",
        name: Option<Name> = "NAME_",
        business_key: Option<Name> = "BUSINESS_KEY_",
        business_status: Option<Name> = "BUSINESS_STATUS_",
        start_element: Option<Name> = "START_ACT_ID_",
        started: Option<WallTime> = "START_TIME_",
        start_user: Option<Name> = "START_USER_ID_",
        end_element: Option<Name> = "END_ACT_ID_",
        ended: Option<WallTime> = "END_TIME_",
        end_user: Option<Name> = "END_USER_ID_",
        delete_reason: Option<Name> = "DELETE_REASON_",
    }
}

row! {
    /// Enough of a task to tell what it belongs to.
    TaskHead {
        id: Name = "ID_",
        instance: Option<Name> = "PROC_INST_ID_",
        parent: Option<Name> = "PARENT_TASK_ID_",
        scope_type: Option<Name> = "SCOPE_TYPE_",
        ended: Option<WallTime> = "END_TIME_",
    }
}

row! {
    Task {
        id: Name = "ID_",
        revision: Option<i64> = "REV_",
        instance: Option<Name> = "PROC_INST_ID_",
        execution: Option<Name> = "EXECUTION_ID_",
        parent: Option<Name> = "PARENT_TASK_ID_",
        scope_type: Option<Name> = "SCOPE_TYPE_",
        element: Option<Name> = "TASK_DEF_KEY_",
        tenant: Option<Name> = "TENANT_ID_",
        name: Option<Name> = "NAME_",
        description: Option<Name> = "DESCRIPTION_",
        category: Option<Name> = "CATEGORY_",
        form_key: Option<Name> = "FORM_KEY_",
        assignee: Option<Name> = "ASSIGNEE_",
        owner: Option<Name> = "OWNER_",
        delegation: Option<Name> = "DELEGATION_",
        priority: Option<i64> = "PRIORITY_",
        created: Option<WallTime> = "CREATE_TIME_" | "START_TIME_",
        claimed: Option<WallTime> = "CLAIM_TIME_",
        due: Option<WallTime> = "DUE_DATE_",
        suspension: Option<i64> = "SUSPENSION_STATE_",
        counted: bool = "IS_COUNT_ENABLED_",
        sub_task_count: Option<i64> = "SUB_TASK_COUNT_",
        ended: Option<WallTime> = "END_TIME_",
        completed_by: Option<Name> = "COMPLETED_BY_",
        delete_reason: Option<Name> = "DELETE_REASON_",
    }
}

impl Task {
    pub fn is_suspended(&self) -> bool {
        self.suspension == SUSPENDED
    }

    /// `PARENT_TASK_ID_` has no index, so it is searched only where Flowable's `TaskHelper` would search it.
    pub fn may_have_sub_tasks(&self) -> bool {
        !self.counted || self.sub_task_count != Some(0)
    }
}

row! {
    /// A variable, its history, or a row of `ACT_HI_DETAIL`.
    Variable {
        id: Name = "ID_",
        revision: Option<i64> = "REV_",
        name: Name = "NAME_",
        kind: Option<Name> = "VAR_TYPE_" | "TYPE_",
        instance: Option<Name> = "PROC_INST_ID_",
        execution: Option<Name> = "EXECUTION_ID_",
        task: Option<Name> = "TASK_ID_",
        activity: Option<Name> = "ACT_INST_ID_",
        scope: Option<Name> = "SCOPE_ID_",
        sub_scope: Option<Name> = "SUB_SCOPE_ID_",
        scope_type: Option<Name> = "SCOPE_TYPE_",
        text: Option<Name> = "TEXT_",
        text2: Option<Name> = "TEXT2_",
        long: Option<i64> = "LONG_",
        double: Option<Double> = "DOUBLE_",
        bytes: Option<ByteArray> = "BYTEARRAY_ID_",
        created: Option<WallTime> = "CREATE_TIME_" | "TIME_",
        updated: Option<WallTime> = "LAST_UPDATED_TIME_",
    }
}

row! {
    /// What history adds to a variable that still exists.
    VariableTimes {
        id: Name = "ID_",
        instance: Option<Name> = "PROC_INST_ID_",
        task: Option<Name> = "TASK_ID_",
        created: Option<WallTime> = "CREATE_TIME_",
        updated: Option<WallTime> = "LAST_UPDATED_TIME_",
    }
}

row! {
    Link {
        id: Name = "ID_",
        kind: Option<Name> = "TYPE_",
        user: Option<Name> = "USER_ID_",
        group: Option<Name> = "GROUP_ID_",
        task: Option<Name> = "TASK_ID_",
        instance: Option<Name> = "PROC_INST_ID_",
    }
}

row! {
    /// Enough of a job to tell what it belongs to.
    JobHead {
        instance: Option<Name> = "PROCESS_INSTANCE_ID_",
    }
}

row! {
    /// A row of any of the five job tables.
    Job {
        id: Name = "ID_",
        kind: Option<Name> = "TYPE_",
        handler: Option<Name> = "HANDLER_TYPE_",
        configuration: Option<Name> = "HANDLER_CFG_",
        instance: Option<Name> = "PROCESS_INSTANCE_ID_",
        execution: Option<Name> = "EXECUTION_ID_",
        definition: Option<Name> = "PROC_DEF_ID_",
        element: Option<Name> = "ELEMENT_ID_",
        element_name: Option<Name> = "ELEMENT_NAME_",
        created: Option<WallTime> = "CREATE_TIME_",
        due: Option<WallTime> = "DUEDATE_",
        repeat: Option<Name> = "REPEAT_",
        retries: Option<i64> = "RETRIES_",
        exclusive: bool = "EXCLUSIVE_",
        category: Option<Name> = "CATEGORY_",
        correlation: Option<Name> = "CORRELATION_ID_",
        lock_owner: Option<Name> = "LOCK_OWNER_",
        locked_until: Option<WallTime> = "LOCK_EXP_TIME_",
        exception: Option<Name> = "EXCEPTION_MSG_",
        stack_trace: Option<ByteArray> = "EXCEPTION_STACK_ID_",
    }
}

impl Job {
    pub fn is_external(&self) -> bool {
        self.kind.as_deref() == Some("externalWorker")
    }
}

row! {
    Subscription {
        id: Name = "ID_",
        kind: Name = "EVENT_TYPE_",
        name: Option<Name> = "EVENT_NAME_",
        instance: Option<Name> = "PROC_INST_ID_",
        execution: Name = "EXECUTION_ID_",
        element: Option<Name> = "ACTIVITY_ID_",
        configuration: Option<Name> = "CONFIGURATION_",
        created: Option<WallTime> = "CREATED_",
    }
}

row! {
    Activity {
        id: Name = "ID_",
        instance: Name = "PROC_INST_ID_",
        execution: Name = "EXECUTION_ID_",
        element: Name = "ACT_ID_",
        name: Option<Name> = "ACT_NAME_",
        kind: Name = "ACT_TYPE_",
        task: Option<Name> = "TASK_ID_",
        called_instance: Option<Name> = "CALL_PROC_INST_ID_",
        assignee: Option<Name> = "ASSIGNEE_",
        started: Option<WallTime> = "START_TIME_",
        order: Option<i64> = "TRANSACTION_ORDER_",
        ended: Option<WallTime> = "END_TIME_",
        completed_by: Option<Name> = "COMPLETED_BY_",
        delete_reason: Option<Name> = "DELETE_REASON_",
    }
}

row! {
    Comment {
        id: Name = "ID_",
        kind: Option<Name> = "TYPE_",
        action: Option<Name> = "ACTION_",
        task: Option<Name> = "TASK_ID_",
        instance: Option<Name> = "PROC_INST_ID_",
        user: Option<Name> = "USER_ID_",
        at: Option<WallTime> = "TIME_",
        /// For a comment, only its beginning.
        message: Option<Name> = "MESSAGE_",
        full_message: Option<Binary> = "FULL_MSG_",
    }
}

row! {
    Attachment {
        id: Name = "ID_",
        kind: Option<Name> = "TYPE_",
        name: Option<Name> = "NAME_",
        description: Option<Name> = "DESCRIPTION_",
        task: Option<Name> = "TASK_ID_",
        instance: Option<Name> = "PROC_INST_ID_",
        user: Option<Name> = "USER_ID_",
        at: Option<WallTime> = "TIME_",
        url: Option<Name> = "URL_",
        content: Option<ByteArray> = "CONTENT_ID_",
    }
}

row! {
    Definition {
        id: Name = "ID_",
        key: Name = "KEY_",
        derived_from: Option<Name> = "DERIVED_FROM_",
        engine_version: Option<Name> = "ENGINE_VERSION_",
    }
}

row! {
    /// Changes to a definition that its XML does not show.
    Overrides {
        id: Name = "ID_",
        definition: Name = "PROC_DEF_ID_",
        json: Option<ByteArray> = "INFO_JSON_ID_",
    }
}

row! {
    Property {
        value: Option<Name> = "VALUE_",
    }
}
