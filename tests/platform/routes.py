"""Who may get in at each address. A new address needs a line here.

Everything that an address names by id belongs to the team Ours or to the organiser. API routes
go by their operation ids.
"""

OUTSIDERS = ("anonymous", "stranger", "rival", "reader", "other_organiser")
SIGNED_IN = OUTSIDERS[1:]

_ADMITTED = {
    # Of the first two, the link is the secret, and the walk knows it.
    OUTSIDERS: """
        invitation recover ensemble
        home challenge page terms leaderboard ranking stability compare entry leaderboard-download
        account_signup account_login account_logout account_inactive account_reset_password
        account_reset_password_done account_reset_password_from_key
        account_reset_password_from_key_done api-docs api-root openapi-json
        api:create_token api:list_challenges api:get_challenge api:get_leaderboard
        api:download_leaderboard
    """,
    SIGNED_IN: """
        account account_change_password account_set_password tokens preview join submit submissions
        api:list_tokens api:get_caller api:found_team api:accept_changed_terms api:leave_challenge
        api:list_submissions api:list_invitations api:accept_invitation
    """,
    ("rival",): """
        download starter-kit team team-invite team-leave submit-uploads
        api:download_data api:download_starter_kit api:begin_submission_upload api:submit
        api:list_members api:invite
    """,
    ("reader",): "reading desk desk_photo desk_answer",
    ("other_organiser",): "uploads api:begin_organiser_upload",
    (): """
        chore upload token-revoke invitation-revoke submission submission-action
        subgroups hard-cases case-photo entry-subgroups figure
        study study_figure study_settings study_readers study_act study_download
        ensembles ensemble-search ensemble-remove report report-page report-zip
        export export-download create create-again correct correct-photo correction
        organise organise-queue organise-audit organise-details organise-new-page organise-page
        organise-new-phase organise-phase organise-phase-action organise-data organise-task
        organise-dataset organise-teams organise-team organise-team-action organise-people
        organise-remove organise-reset organise-delete api:delete_challenge api:change_rules
        api:revoke_token api:get_upload_offset api:send_bytes api:abandon_upload api:get_chore
        api:get_submission api:act_on_submission api:revoke_invitation
        api:create_challenge api:change_challenge api:change_task api:add_page api:change_page
        api:delete_page api:add_phase api:change_phase api:delete_phase api:close_phase
        api:publish_results api:list_teams api:rename_team api:approve_team api:decline_team
        api:disqualify_team api:reinstate_team api:grant_extra_try api:remove_member
        api:get_audit_trail api:get_queue api:import_challenge api:list_unfinished_imports
        api:get_dataset api:fill_dataset api:correct_case api:correct_truth api:get_correction
        api:make_export api:download_export api:make_report api:download_report
        api:list_ensembles api:build_ensemble api:remove_ensemble
        api:start_search api:get_search api:stop_search
    """,
}
# No one gets in: the administrator exists, and the other is the API's "not found".
SHUT = ("setup", "api-unknown")

ADMITTED = dict.fromkeys(SHUT, frozenset()) | {
    name: set(who) for who, names in _ADMITTED.items() for name in names.split()
}

# Valid ones, so that a refusal is for who asks and not for what is asked.
BODIES = {
    "create_token": {"login": "stranger", "password": "a synthetic password"},
    "create_challenge": {"slug": "new", "title": "New"},
    "found_team": {"name": "New"},
    "rename_team": {"name": "New"},
    "disqualify_team": {"reason": "None"},
    "grant_extra_try": {"task": "grading", "phase": "later"},
    "change_rules": {"rules": {"kind": "regression"}},
    "add_page": {"title": "New", "text": ""},
    "change_page": {"title": "New", "text": ""},
    "add_phase": {"slug": "new", "dataset": "validation"},
    "build_ensemble": {"method": "vote", "chosen": "finals"},
    "correct_case": {"image": "test_000", "value": "2", "note": "Regraded"},
}
