/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Each takes the arguments from its own name on, and returns the exit status. */
#ifndef KTAPE_COMMANDS_H
#define KTAPE_COMMANDS_H

int cmd_record(int argc, char **argv);
int cmd_start(int argc, char **argv);
int cmd_stop(int argc, char **argv);
int cmd_destroy(int argc, char **argv);
int cmd_recover(int argc, char **argv);
int cmd_receive(int argc, char **argv);
int cmd_rotate(int argc, char **argv);
int cmd_snapshot(int argc, char **argv);
int cmd_trigger(int argc, char **argv);
int cmd_enable(int argc, char **argv);
int cmd_disable(int argc, char **argv);
int cmd_status(int argc, char **argv);
int cmd_list(int argc, char **argv);
int cmd_mark(int argc, char **argv);
int cmd_dump(int argc, char **argv);
int cmd_stat(int argc, char **argv);
int cmd_latency(int argc, char **argv);
int cmd_view(int argc, char **argv);
int cmd_verify(int argc, char **argv);
int cmd_slice(int argc, char **argv);
int cmd_export(int argc, char **argv);

#endif /* KTAPE_COMMANDS_H */
