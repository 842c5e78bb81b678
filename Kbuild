# SPDX-License-Identifier: GPL-2.0-or-later
obj-m := ktape.o
ktape-y := kmod/main.o
