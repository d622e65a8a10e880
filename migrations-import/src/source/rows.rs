//! The rows that are read. A runtime table and its history table share a type.

use super::cells::{Binary, ByteArray, Double, WallTime, row};

/// `SUSPENSION_STATE_` of a suspended row.
const SUSPENDED: Option<i64> = Some(2);

row! {
    /// Enough of an execution to tell which instances there are.
    ExecutionHead {
        id: String = "ID_",
        instance: Option<String> = "PROC_INST_ID_",
        root: Option<String> = "ROOT_PROC_INST_ID_",
        definition: Option<String> = "PROC_DEF_ID_",
    }
}

row! {
    Execution {
        id: String = "ID_",
        revision: Option<i64> = "REV_",
        instance: String = "PROC_INST_ID_",
        root: String = "ROOT_PROC_INST_ID_",
        parent: Option<String> = "PARENT_ID_",
        super_execution: Option<String> = "SUPER_EXEC_",
        definition: String = "PROC_DEF_ID_",
        element: Option<String> = "ACT_ID_",
        active: bool = "IS_ACTIVE_",
        scope: bool = "IS_SCOPE_",
        event_scope: bool = "IS_EVENT_SCOPE_",
        multi_instance_root: bool = "IS_MI_ROOT_",
        suspension: Option<i64> = "SUSPENSION_STATE_",
        tenant: Option<String> = "TENANT_ID_",
        name: Option<String> = "NAME_",
        business_key: Option<String> = "BUSINESS_KEY_",
        business_status: Option<String> = "BUSINESS_STATUS_",
        start_element: Option<String> = "START_ACT_ID_",
        started: Option<WallTime> = "START_TIME_",
        start_user: Option<String> = "START_USER_ID_",
        locked_until: Option<WallTime> = "LOCK_TIME_",
        callback_type: Option<String> = "CALLBACK_TYPE_",
        reference_type: Option<String> = "REFERENCE_TYPE_",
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
        id: String = "ID_",
        definition: String = "PROC_DEF_ID_",
        super_instance: Option<String> = "SUPER_PROCESS_INSTANCE_ID_",
        tenant: Option<String> = "TENANT_ID_",
        name: Option<String> = "NAME_",
        business_key: Option<String> = "BUSINESS_KEY_",
        business_status: Option<String> = "BUSINESS_STATUS_",
        start_element: Option<String> = "START_ACT_ID_",
        started: Option<WallTime> = "START_TIME_",
        start_user: Option<String> = "START_USER_ID_",
        end_element: Option<String> = "END_ACT_ID_",
        ended: Option<WallTime> = "END_TIME_",
        end_user: Option<String> = "END_USER_ID_",
        delete_reason: Option<String> = "DELETE_REASON_",
    }
}

row! {
    /// Enough of a task to tell what it belongs to.
    TaskHead {
        id: String = "ID_",
        instance: Option<String> = "PROC_INST_ID_",
        parent: Option<String> = "PARENT_TASK_ID_",
        scope_type: Option<String> = "SCOPE_TYPE_",
        ended: Option<WallTime> = "END_TIME_",
    }
}

row! {
    Task {
        id: String = "ID_",
        revision: Option<i64> = "REV_",
        instance: Option<String> = "PROC_INST_ID_",
        execution: Option<String> = "EXECUTION_ID_",
        parent: Option<String> = "PARENT_TASK_ID_",
        scope_type: Option<String> = "SCOPE_TYPE_",
        element: Option<String> = "TASK_DEF_KEY_",
        tenant: Option<String> = "TENANT_ID_",
        name: Option<String> = "NAME_",
        description: Option<String> = "DESCRIPTION_",
        category: Option<String> = "CATEGORY_",
        form_key: Option<String> = "FORM_KEY_",
        assignee: Option<String> = "ASSIGNEE_",
        owner: Option<String> = "OWNER_",
        delegation: Option<String> = "DELEGATION_",
        priority: Option<i64> = "PRIORITY_",
        created: Option<WallTime> = "CREATE_TIME_" | "START_TIME_",
        claimed: Option<WallTime> = "CLAIM_TIME_",
        due: Option<WallTime> = "DUE_DATE_",
        suspension: Option<i64> = "SUSPENSION_STATE_",
        counted: bool = "IS_COUNT_ENABLED_",
        sub_task_count: Option<i64> = "SUB_TASK_COUNT_",
        ended: Option<WallTime> = "END_TIME_",
        completed_by: Option<String> = "COMPLETED_BY_",
        delete_reason: Option<String> = "DELETE_REASON_",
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
        id: String = "ID_",
        revision: Option<i64> = "REV_",
        name: String = "NAME_",
        kind: Option<String> = "VAR_TYPE_" | "TYPE_",
        instance: Option<String> = "PROC_INST_ID_",
        execution: Option<String> = "EXECUTION_ID_",
        task: Option<String> = "TASK_ID_",
        activity: Option<String> = "ACT_INST_ID_",
        scope: Option<String> = "SCOPE_ID_",
        sub_scope: Option<String> = "SUB_SCOPE_ID_",
        scope_type: Option<String> = "SCOPE_TYPE_",
        text: Option<String> = "TEXT_",
        text2: Option<String> = "TEXT2_",
        long: Option<i64> = "LONG_",
        double: Option<Double> = "DOUBLE_",
        bytes: Option<ByteArray> = "BYTEARRAY_ID_",
        created: Option<WallTime> = "CREATE_TIME_" | "TIME_",
        updated: Option<WallTime> = "LAST_UPDATED_TIME_",
    }
}

row! {
    Link {
        id: String = "ID_",
        kind: Option<String> = "TYPE_",
        user: Option<String> = "USER_ID_",
        group: Option<String> = "GROUP_ID_",
        task: Option<String> = "TASK_ID_",
        instance: Option<String> = "PROC_INST_ID_",
    }
}

row! {
    /// Enough of a job to tell what it belongs to.
    JobHead {
        instance: Option<String> = "PROCESS_INSTANCE_ID_",
    }
}

row! {
    /// A row of any of the five job tables.
    Job {
        id: String = "ID_",
        kind: Option<String> = "TYPE_",
        handler: Option<String> = "HANDLER_TYPE_",
        configuration: Option<String> = "HANDLER_CFG_",
        instance: Option<String> = "PROCESS_INSTANCE_ID_",
        execution: Option<String> = "EXECUTION_ID_",
        definition: Option<String> = "PROC_DEF_ID_",
        element: Option<String> = "ELEMENT_ID_",
        element_name: Option<String> = "ELEMENT_NAME_",
        created: Option<WallTime> = "CREATE_TIME_",
        due: Option<WallTime> = "DUEDATE_",
        repeat: Option<String> = "REPEAT_",
        retries: Option<i64> = "RETRIES_",
        exclusive: bool = "EXCLUSIVE_",
        category: Option<String> = "CATEGORY_",
        correlation: Option<String> = "CORRELATION_ID_",
        lock_owner: Option<String> = "LOCK_OWNER_",
        locked_until: Option<WallTime> = "LOCK_EXP_TIME_",
        exception: Option<String> = "EXCEPTION_MSG_",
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
        id: String = "ID_",
        kind: String = "EVENT_TYPE_",
        name: Option<String> = "EVENT_NAME_",
        instance: Option<String> = "PROC_INST_ID_",
        execution: String = "EXECUTION_ID_",
        element: Option<String> = "ACTIVITY_ID_",
        configuration: Option<String> = "CONFIGURATION_",
        created: Option<WallTime> = "CREATED_",
    }
}

row! {
    Activity {
        id: String = "ID_",
        instance: String = "PROC_INST_ID_",
        execution: String = "EXECUTION_ID_",
        element: String = "ACT_ID_",
        name: Option<String> = "ACT_NAME_",
        kind: String = "ACT_TYPE_",
        task: Option<String> = "TASK_ID_",
        called_instance: Option<String> = "CALL_PROC_INST_ID_",
        assignee: Option<String> = "ASSIGNEE_",
        started: Option<WallTime> = "START_TIME_",
        order: Option<i64> = "TRANSACTION_ORDER_",
        ended: Option<WallTime> = "END_TIME_",
        completed_by: Option<String> = "COMPLETED_BY_",
        delete_reason: Option<String> = "DELETE_REASON_",
    }
}

row! {
    Comment {
        id: String = "ID_",
        kind: Option<String> = "TYPE_",
        action: Option<String> = "ACTION_",
        task: Option<String> = "TASK_ID_",
        instance: Option<String> = "PROC_INST_ID_",
        user: Option<String> = "USER_ID_",
        at: Option<WallTime> = "TIME_",
        /// For a comment, only its beginning.
        message: Option<String> = "MESSAGE_",
        full_message: Option<Binary> = "FULL_MSG_",
    }
}

row! {
    Attachment {
        id: String = "ID_",
        kind: Option<String> = "TYPE_",
        name: Option<String> = "NAME_",
        description: Option<String> = "DESCRIPTION_",
        task: Option<String> = "TASK_ID_",
        instance: Option<String> = "PROC_INST_ID_",
        user: Option<String> = "USER_ID_",
        at: Option<WallTime> = "TIME_",
        url: Option<String> = "URL_",
        content: Option<ByteArray> = "CONTENT_ID_",
    }
}

row! {
    Definition {
        id: String = "ID_",
        key: String = "KEY_",
        derived_from: Option<String> = "DERIVED_FROM_",
        engine_version: Option<String> = "ENGINE_VERSION_",
    }
}

row! {
    /// Changes to a definition that its XML does not show.
    Overrides {
        id: String = "ID_",
        definition: String = "PROC_DEF_ID_",
        json: Option<ByteArray> = "INFO_JSON_ID_",
    }
}

row! {
    Property {
        value: Option<String> = "VALUE_",
    }
}
