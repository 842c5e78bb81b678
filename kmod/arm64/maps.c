// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/dcache.h>
#include <linux/mm.h>
#include <linux/slab.h>

#include "arm64/maps.h"
#include "compat.h"

/* How far back to look for a line that is there already, beyond the process's own listing. */
#define MEMORY SZ_4K

void ktape_maps_init(struct ktape_maps *maps, struct ktape_journal *journal)
{
	mutex_init(&maps->lines.lock);
	maps->lines.journal = journal;
	mutex_init(&maps->adding);
}

/* The journal goes with the session, which a task that is listing may outlast. */
void ktape_maps_close(struct ktape_maps *maps)
{
	mutex_lock(&maps->adding);
	maps->is_closed = true;
	mutex_unlock(&maps->adding);
}

static const char *name_of(const struct vm_area_struct *vma, char *buffer)
{
	const char *path;

	if (!vma->vm_file)
		return vma->vm_start == (unsigned long)vma->vm_mm->context.vdso ? "[vdso]" : NULL;
	path = d_path(file_user_path(vma->vm_file), buffer, PATH_MAX);
	return IS_ERR(path) ? NULL : path;
}

static int list_mappings(struct ktape_textbuf *text, char *buffer)
{
	struct mm_struct *mm = current->mm;
	const struct vm_area_struct *vma;
	int err = 0;

	mmap_read_lock(mm);
	for (vma = find_vma(mm, 0); vma && !err; vma = find_vma(mm, vma->vm_end)) {
		const char *name = vma->vm_flags & VM_EXEC ? name_of(vma, buffer) : NULL;

		if (name)
			err = ktape_text_add(text, "%d\t%lx\t%lx\t%llx\t%*pE\n", current->tgid,
					     vma->vm_start, vma->vm_end,
					     vma->vm_file ? (u64)vma->vm_pgoff << PAGE_SHIFT : 0,
					     (int)strlen(name), name);
		if (text->length > KTAPE_MAX_MAPS_SIZE)
			err = -ENOSPC;
	}
	mmap_read_unlock(mm);
	return err;
}

static bool is_recent(const struct ktape_textbuf *text, const struct ktape_textbuf *line, u32 reach)
{
	bool is_there = false;
	u32 end;

	for (end = text->length; !is_there && end >= line->length && text->length - end < reach;
	     end--) {
		const char *start = text->data + end - line->length;

		is_there = (start == text->data || start[-1] == '\n') &&
			   !memcmp(start, line->data, line->length);
	}
	return is_there;
}

static int add_new_lines(struct ktape_metadata *lines, const struct ktape_textbuf *text)
{
	struct ktape_textbuf line = {};
	int err = 0;
	u32 at;

	for (at = 0; at < text->length && !err; at += line.length) {
		line.data = text->data + at;
		line.length = strchr(line.data, '\n') + 1 - line.data;
		if (is_recent(&lines->text, &line, MEMORY + 2 * text->length))
			continue;
		err = lines->text.length + line.length > KTAPE_MAX_MAPS_SIZE ?
			      -ENOSPC :
			      ktape_metadata_publish(lines, KTAPE_DUMP_MAPS, &line);
	}
	return err;
}

/* The current process is about to be recorded, and has code that may not be listed. */
void ktape_maps_add_current(struct ktape_maps *maps)
{
	char *buffer = kmalloc(PATH_MAX, GFP_KERNEL);
	struct ktape_textbuf text = {};
	const int err = buffer ? list_mappings(&text, buffer) : -ENOMEM;

	mutex_lock(&maps->adding);
	if (!maps->is_closed && (add_new_lines(&maps->lines, &text) || err))
		WRITE_ONCE(maps->is_cut, true);
	mutex_unlock(&maps->adding);
	ktape_text_free(&text);
	kfree(buffer);
}
