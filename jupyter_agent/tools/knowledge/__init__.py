"""What a team and a user know: guidance, skills, notes and reminders."""

from jupyter_agent.tools.knowledge.guidance import Guidance
from jupyter_agent.tools.knowledge.note_files import NotesSource, notes
from jupyter_agent.tools.knowledge.reminders import Reminders, remind
from jupyter_agent.tools.knowledge.skills import SkillIndex, load_skill

TOOLS = (load_skill, notes, remind)
HOOKS = (Reminders,)
SOURCES = (Guidance, SkillIndex, NotesSource)
