package perk

import "strings"

func underscored(name string) string { return strings.ReplaceAll(name, "-", "_") }

// tools lists the steps by the names that the drafts give them.
func tools() map[string]Tool {
	return map[string]Tool{
		"fs_archive": archive, "fs_find_large": findLarge,
		"search_grep": grep, "search_loc": loc,
		"git_ops_status": gitStatus, "git_ops_snapshot": gitSnapshot, "release_tag": releaseTag,
		"http_get": httpGet, "http_post": httpPost, "net_healthcheck": healthcheck, "net_dns": dns,
		"pg_ops_select": pgSelect, "pg_ops_migrate": pgMigrate, "sqlite_query": sqliteQuery, "sqlite_exec": sqliteExec,
		"docker_ps": dockerPS, "docker_build": dockerBuild, "ssh_check": sshCheck, "ssh_run": sshRun,
		"data_csv2json": csv2json, "data_jq": jq, "jsonschema_validate": validate, "jsonschema_infer": infer,
		"markdown_toc": toc, "markdown_links": links,
		"sec_secrets": secrets, "sec_audit": audit, "sys_stat": stat,
		"py_qc_test": pytest, "py_qc_lint": pylint,
		"codebaseqc_usage": gaps("usage"), "codebaseqc_contract": gaps("contract"), "codebaseqc_coverage": gaps("coverage"),
		"codebaseqc_setup":    setupAuditor,
		"cws_create_evaluate": evaluateSkill, "cws_create_scaffold": scaffold,
		"cws_addperk_evaluate": evaluatePerk, "cws_addperk_apply": addPerk,
	}
}
