# What each level of ASAP's and ASAP++'s rubrics stands for, by task and trait, for the prompting baselines.
# A model wrote these after the rating guidelines; they are not the guidelines' text. Each list is one rater's levels,
# lowest first. The overall score of tasks 7 and 8 is a sum of traits, for which ASAP has no descriptors.

"8": &writing
  content:
  - No main point can be made out, and there is too little material to build one.
  - The point has to be guessed at; the few details are vague, repeated or beside it.
  - The point is plain but obvious or sweeping, and rests on sparse, stock or stray details.
  - The point is easy to find and has fitting details, though some stay general.
  - Keeps to a strong point and develops it with well-picked details that keep a reader interested.
  - "Gripping throughout: explores its point in depth, with telling details and real insight."
  organization:
  - Disconnected bits, with ideas running into one another and no start or finish.
  - "Hardly any plan: points come as they occur to the writer, and a reader gets lost."
  - A plan is attempted but is skeletal or slips, and ideas spill into each other.
  - Has a workable opening, middle and ending, though they follow a formula.
  - "Well arranged: most ideas have their own place, and one leads to the next."
  - Each idea is complete in its own place, in an order that carries the reader from opening to close.
  word_choice:
  - So few words, or so many wrong ones, that only the gist gets through.
  - The same flat words over and over, with wrong ones that blur the sense.
  - Everyday words and worn phrases that are seldom exact and sometimes do not fit.
  - A fair range of words that do their job without standing out.
  - A wide range of exact, natural words, picked for their effect.
  - A rich, striking vocabulary in which every word seems chosen and placed with care.
  sentence_fluency:
  - Fragments and tangled run-ons that can hardly be read out.
  - Sentences are either stubby or endless, and often need a second reading.
  - Sentences plod along in the same few patterns, with a stumble now and then.
  - Reads easily, with some variety in its sentences, though the joins can be stiff.
  - Well-built sentences of varied length and shape, with a natural rhythm.
  - Masterly, constantly varied sentences that are a pleasure to read out.
  conventions:
  - Mistakes in spelling, grammar, capitals and punctuation are so dense that the message is hard to get.
  - Serious mistakes come often, even in common words and sentence ends, and slow the reader down.
  - "The basics are shaky: enough slips in spelling, grammar and punctuation to start getting in the way."
  - Mostly correct; a reader notices small slips but is not held up by them.
  - Spelling, grammar, capitals and punctuation are secure, with only a rare small slip.
  - All but faultless, and uses a wide range of punctuation to good purpose.

"1":
  <<: *writing
  overall:
  - "A scrap of an argument: next to no reasons, in broken pieces that are hard to follow, with no reader in mind."
  - Lists broad reasons without explaining them, in no real order, and may never pick a side.
  - Touches on reasons but leaves them thin and general; loosely ordered, with clumsy stretches and few links.
  - Picks a side and explains its reasons well enough, some with particulars; orderly and fairly smooth.
  - Argues a plain position with mostly concrete, well-explained reasons, firm structure and steady transitions.
  - "Argues a considered position convincingly: every reason is worked out in detail, in polished, well-linked prose."

"2":
  <<: *writing
  overall:
  - "Does not get the job done: a few lines or an aimless, repeating ramble, with little sense of order or style."
  - "Does part of the job: it drifts from the point, or stops before any idea or plan has taken shape."
  - Only just does the job, with visible weak spots in its reasons, its order and its style.
  - Does the job competently, but wants fuller reasons, a tighter plan or a more mature style.
  - Does the whole job with assurance, though not every part is equally refined.
  - "Exceptional: complete, perceptive and individual, in a way that few students manage."

"3": &reading
  overall:
  - Off the subject or simply wrong, and shows no grasp of the passage.
  - Gets a little from the passage, but may misread it or the question, and hardly explains itself.
  - Answers from the surface of the passage, with some evidence that is not fully tied to a conclusion.
  - Answers in full, drawing on what the passage says and what it implies, and reads beneath the surface.
  content:
  - Off the subject, wrong or barely begun.
  - Has so little from the passage that the writer seems not to have understood it.
  - Covers part of the answer, and backs that part with something from the passage.
  - Gives a whole answer, and backs each point with enough from the passage.
  prompt_adherence:
  - Off the subject, wrong or barely begun.
  - Mistakes the question or the passage, or keeps straying from what was asked.
  - Follows the question and the passage well, but strays now and then.
  - Grasps exactly what the question and the passage mean, and never strays.
  language:
  - Nearly every sentence has spelling or grammar mistakes; a handful of words are repeated and often misused.
  - Frequent spelling and grammar mistakes, and a small stock of words, some of them ill-chosen.
  - Only slight spelling and grammar slips, with enough words and some variety of sentence.
  - Very accurate spelling and grammar, with many kinds of sentence and a large, well-used vocabulary.
  narrativity:
  - Off the subject, wrong or barely begun.
  - Dull, disconnected statements that fail to get their message across.
  - Holds some interest, and links its sentences in places but not throughout.
  - Engaging and easy to follow, with linking words that carry each sentence into the next.

"4": *reading

"5": &describing
  overall:
  - Wrong, off the subject, or too slight to show that the passage was understood.
  - Barely describes what was asked, takes next to nothing from the passage, and may misread it.
  - Describes part of what was asked, with scant material from the passage and perhaps a misreading.
  - A largely full and correct description, backed by fitting but rather general material from the passage.
  - A full, correct and lucid description, backed by well-chosen particulars from the passage.
  content:
  - Off the subject, wrong or barely begun.
  - Scarcely answers, takes next to nothing from the passage, and may get it wrong.
  - Covers part of the answer, and backs that part with something from the passage.
  - Gives most of the answer, with enough from the passage behind its points.
  - Gives the whole answer, with exact particulars from the passage behind its points.
  prompt_adherence:
  - Off the subject, wrong or barely begun.
  - Mistakes the question or the passage, or keeps straying from what was asked.
  - Has a passable grasp of the question and the passage, but strays now and then.
  - Follows the question and the passage well, and keeps to what was asked.
  - Answers exactly what was asked, very plainly, and ties each point to particulars of the passage.
  language:
  - Only a few words, too few to show any command of English.
  - Nearly every sentence has spelling or grammar mistakes; a handful of words are repeated and often misused.
  - Frequent spelling and grammar mistakes, and a small stock of words, some of them ill-chosen.
  - Only slight spelling and grammar slips, with enough words and some variety of sentence.
  - Very accurate spelling and grammar, with many kinds of sentence and a large, well-used vocabulary.
  narrativity:
  - Only a few words, too few to form an account.
  - Dull, disconnected statements that fail to get their message across.
  - Holds some interest, and links its sentences in places but not throughout.
  - Engaging and easy to follow, with linking words that carry each sentence into the next.
  - Engaging and smoothly linked, with the passage's evidence worked into the flow of its points.

"6": *describing

"7":
  content:
  - Misses the subject, or tells nothing beyond a bare statement.
  - A story only loosely on the subject, with a few vague details.
  - A story mostly on the subject, with details that are partly concrete and partly vague.
  - A story squarely on the subject, told in full with concrete details that matter.
  organization:
  - Events come in no order that can be seen.
  - Events are only feebly ordered and joined.
  - Events come in a sensible order.
  - Events come in a sensible order, and it is always plain how one leads to the next.
  conventions:
  - Spelling, grammar, capitals and punctuation are wrong more often than a reader can overlook.
  - Spelling, grammar, capitals and punctuation are patchy for a seventh grader.
  - Spelling, grammar, capitals and punctuation are passable for a seventh grader.
  - Spelling, grammar, capitals and punctuation are reliably right for a seventh grader.
